package audit

// Usage is what one workload, database or VM is billed for while it runs. A VM's
// machine type is in the record's Machine.
type Usage struct {
	Region string `json:"region,omitzero"`

	// The sums of the requests of all pods of a workload, set only on Autopilot.
	MilliCPU     int64  `json:"milli_cpu,omitzero"`
	MemoryMiB    int64  `json:"memory_mib,omitzero"`
	EphemeralMiB int64  `json:"ephemeral_mib,omitzero"`
	ComputeClass string `json:"compute_class,omitzero"`

	// The Cloud SQL settings that determine the price.
	Tier             string `json:"tier,omitzero"`
	Edition          string `json:"edition,omitzero"`
	HighAvailability bool   `json:"high_availability,omitzero"`

	// StaticIPCount is the number of public addresses that stay allocated, and billed, while the resource is stopped.
	StaticIPCount int `json:"static_ips,omitzero"`
}
