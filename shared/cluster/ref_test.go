package cluster

import "testing"

func TestParse(t *testing.T) {
	expected := Ref{"pay-dev", "europe-west3-a", "dev"}
	for _, text := range []string{expected.String(), expected.ResourceName(), "projects/pay-dev/zones/europe-west3-a/clusters/dev"} {
		if actual, err := Parse(text); actual != expected || err != nil {
			t.Errorf("Parse(%q) = %v, %v", text, actual, err)
		}
	}
	for _, text := range []string{"example.com:shop/us-central1/a", "p1/northamerica-northeast2-c/a-1", "p1/europe-west12/x"} {
		if _, err := Parse(text); err != nil {
			t.Error(err)
		}
	}
	for _, text := range []string{"", "dev", "pay//dev", "pay/-/dev", "pay/Europe-West3/dev", "pay/europe/dev", "123456/us-east1/dev", "pay/us-east1/../x", "pay/us-east1/dev\n"} {
		if ref, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, expected an error", text, ref)
		}
	}
}

func TestSizesAreComparedZoneByZone(t *testing.T) {
	uneven := ZoneSizes{"c": 0, "a": 2, "b": 1}
	if actual := uneven.String(); actual != "2/1/0" {
		t.Errorf("String = %s", actual)
	}
	if uneven.WithUniformSize(1).Covers(uneven) || !uneven.WithUniformSize(2).Covers(uneven) || uneven.Total() != 3 || uneven.Max() != 2 {
		t.Error("sizes with equal totals are treated as equal in each zone")
	}
}
