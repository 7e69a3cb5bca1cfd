package console

import (
	"maps"
	"slices"
)

// The response types of the JSON API.
type (
	AcceptedResponse = acceptedResponse
	ErrorResponse    = errorResponse
	RequestProgress  = requestProgress
)

// ListAPIPatterns returns the route patterns of the JSON API.
func ListAPIPatterns() []string { return slices.Collect(maps.Keys(new(handler).listAPIRoutes())) }
