package emulator

import "strings"

const (
	containerURL = "https://container.googleapis.com/v1/"
	computeURL   = "https://www.googleapis.com/compute/v1/"
)

func formatClusterName(project, location, name string) string {
	return "projects/" + project + "/locations/" + location + "/clusters/" + name
}

// expandClusterName converts PROJECT/LOCATION/NAME to a full resource name. Other input is returned
// unchanged.
func expandClusterName(cluster string) string {
	if strings.Count(cluster, "/") != 2 {
		return cluster
	}
	parts := strings.Split(cluster, "/")
	return formatClusterName(parts[0], parts[1], parts[2])
}

// formatPoolName returns the full resource name of pool, or cluster if pool is empty.
func formatPoolName(cluster, pool string) string {
	if pool == "" {
		return cluster
	}
	return cluster + "/nodePools/" + pool
}

func getPathSegment(path, collection string) string {
	_, rest, _ := strings.Cut(path, collection+"/")
	segment, _, _ := strings.Cut(rest, "/")
	return segment
}

func isZone(location string) bool { return strings.Count(location, "-") == 2 }

func getRegion(location string) string {
	if isZone(location) {
		return location[:strings.LastIndexByte(location, '-')]
	}
	return location
}

// formatZonalName formats name as in GKE links and messages: /zones/ for a zone, /locations/ for a region.
func formatZonalName(name string) string {
	if isZone(getPathSegment(name, "locations")) {
		return strings.Replace(name, "/locations/", "/zones/", 1)
	}
	return name
}
