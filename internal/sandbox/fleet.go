package sandbox

import (
	"errors"
	"slices"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
)

// Fleet holds the resources that an emulator starts with.
type Fleet struct {
	Clusters  []emulator.Cluster
	Objects   map[string][]kubernetes.Object // by the cluster's full name
	Databases []emulator.SQLInstance
	VMs       []emulator.VM
}

// AddTo creates the resources in cloud.
func (f Fleet) AddTo(cloud *emulator.Emulator) error {
	if err := errors.Join(cloud.AddClusters(f.Clusters...), cloud.AddSQLInstances(f.Databases...), cloud.AddVMs(f.VMs...)); err != nil {
		return err
	}
	for _, c := range f.Clusters {
		objects := f.Objects[c.FullName()]
		if len(objects) == 0 {
			continue
		}
		// Namespaces are as old as their cluster, so that no grace period applies to them.
		stored, _ := cloud.GetCluster(c.FullName())
		var namespaces []kubernetes.Object
		for _, o := range objects {
			if name := o.Ref().Namespace; name != "" {
				namespaces = append(namespaces, kubernetes.NewNamespace(name).WithCreateTime(stored.CreateTime))
			}
		}
		if err := cloud.GetKubernetes(c.FullName()).Add(append(namespaces, objects...)...); err != nil {
			return err
		}
	}
	return nil
}

// ListProjects returns the sorted projects that contain a resource.
func (f Fleet) ListProjects() []string {
	var projects []string
	for _, c := range f.Clusters {
		projects = append(projects, c.Project)
	}
	for _, database := range f.Databases {
		projects = append(projects, database.Project)
	}
	for _, vm := range f.VMs {
		projects = append(projects, vm.Project)
	}
	return slices.Compact(slices.Sorted(slices.Values(projects)))
}
