package deploy_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The default quotas of a new project in one region.
const (
	ssdQuotaGB   = 500
	addressQuota = 8
)

func TestAcceptanceClusterFitsNewProjectQuotas(t *testing.T) {
	page, err := os.ReadFile("../docs/acceptance.md")
	if err != nil {
		t.Fatal(err)
	}
	_, setup, _ := strings.Cut(strings.ReplaceAll(string(page), "\\\n", ""), "## Set up")
	setup, _, _ = strings.Cut(setup, "\n## ")
	getFlag := func(command, name, defaultValue string) string {
		if match := regexp.MustCompile(` --` + name + ` (\S+)`).FindStringSubmatch(command); match != nil {
			return match[1]
		}
		return defaultValue
	}
	// The procedure adds one node to make a pool's zones differ.
	nodeCount, diskSizeGB := 1, 0
	commands := regexp.MustCompile(`gcloud container (clusters|node-pools) create .*`).FindAllString(setup, -1)
	for _, command := range commands {
		zoneCount := len(strings.Split(getFlag(commands[0], "node-locations", "a,b,c"), ","))
		nodesPerZone, _ := strconv.Atoi(getFlag(command, "num-nodes", "3"))
		poolDiskSizeGB, _ := strconv.Atoi(getFlag(command, "disk-size", "100"))
		nodeCount, diskSizeGB = nodeCount+zoneCount*nodesPerZone, max(diskSizeGB, poolDiskSizeGB)
	}
	if len(commands) != 3 || nodeCount > addressQuota || nodeCount*diskSizeGB > ssdQuotaGB {
		t.Errorf("%d pools have %d nodes with %d GB disks, expected 3 pools within %d addresses and %d GB", len(commands), nodeCount, diskSizeGB, addressQuota, ssdQuotaGB)
	}
}
