package gke

import (
	"encoding/json/v2"
	"testing"
)

func TestRawLocalSSDIsDetected(t *testing.T) {
	for nodeConfig, expected := range map[string]bool{
		`{"machineType":"e2-standard-4"}`:                 false,
		`{"machineType":"c3-standard-8"}`:                 false,
		`{"localSsdCount":1}`:                             true,
		`{"localNvmeSsdBlockConfig":{}}`:                  true,
		`{"localNvmeSsdBlockConfig":{"localSsdCount":2}}`: true,

		`{"ephemeralStorageLocalSsdConfig":{"localSsdCount":4}}`:                             false,
		`{"ephemeralStorageLocalSsdConfig":{"dataCacheCount":1}}`:                            false,
		`{"ephemeralStorageLocalSsdConfig":{"localSsdCount":4,"ephemeralCapacityGb":"375"}}`: true,

		`{"machineType":"c3-standard-8-lssd"}`:                                     true,
		`{"machineType":"z3-highmem-88"}`:                                          true,
		`{"machineType":"a2-ultragpu-1g"}`:                                         true,
		`{"machineType":"a3-highgpu-8g"}`:                                          true,
		`{"machineType":"c3-standard-8-lssd","ephemeralStorageLocalSsdConfig":{}}`: false,
	} {
		var config wireNodeConfig
		if err := json.Unmarshal([]byte(nodeConfig), &config); err != nil {
			t.Fatal(err)
		}
		if actual := config.hasRawLocalSSD(); actual != expected {
			t.Errorf("hasRawLocalSSD(%s) = %t, expected %t", nodeConfig, actual, expected)
		}
	}
}
