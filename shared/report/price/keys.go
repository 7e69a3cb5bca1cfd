package price

import (
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// The map keys of a price list. Each type rejects keys that cannot match any resource,
// because a misspelled key would otherwise have no effect.
type (
	regionKey       string
	familyKey       string
	classKey        string
	machineTypeKey  string
	computeClassKey string
	tierKey         string
)

const (
	familySyntax = `[a-z]+[0-9][a-z0-9]*`
	classSyntax  = `(standard|highcpu|(high|mega|ultra|hyper)mem|(high|mega|ultra|edge|max)gpu|hightpu)`
)

var (
	regionPattern       = regexp.MustCompile(`^(africa|asia|australia|europe|me|northamerica|southamerica|us)-(central|east|west|(north|south)(east|west)?)[1-9][0-9]?$`)
	familyPattern       = regexp.MustCompile(`^` + familySyntax + `$`)
	classPattern        = regexp.MustCompile(`^` + classSyntax + `$`)
	computeClassPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)
	tierPattern         = regexp.MustCompile(`^db-[A-Za-z0-9-]+$`)
	// The alternatives are predefined types, shared-core types and custom types.
	machineTypePattern = regexp.MustCompile(`^(` + familySyntax + `-` + classSyntax + `-[0-9]+[gt]?(-[a-z0-9]+)*|` +
		familySyntax + `-(micro|small|medium)|(` + familySyntax + `-)?custom-([0-9]+|micro|small|medium)-[0-9]+(-ext)?)$`)
)

func decodeKey[K ~string](key *K, node *yaml.Node, pattern *regexp.Regexp, description string) error {
	if !pattern.MatchString(node.Value) {
		return fmt.Errorf("%.60q is not %s", node.Value, description)
	}
	*key = K(node.Value)
	return nil
}

func (k *regionKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, regionPattern, "a lowercase region name such as europe-west3")
}

func (k *familyKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, familyPattern, "a lowercase machine family such as e2")
}

func (k *classKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, classPattern, "a lowercase machine class such as standard, highmem or highcpu")
}

func (k *machineTypeKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, machineTypePattern, "a lowercase machine type such as e2-standard-8")
}

func (k *computeClassKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, computeClassPattern, "a lowercase compute class such as default or balanced")
}

func (k *tierKey) UnmarshalYAML(node *yaml.Node) error {
	return decodeKey(k, node, tierPattern, "a Cloud SQL tier such as db-f1-micro")
}
