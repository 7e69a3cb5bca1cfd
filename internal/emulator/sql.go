package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const sqlURL = "https://sqladmin.googleapis.com/v1/"

// Values of a Cloud SQL instance's activationPolicy.
const (
	policyAlways = "ALWAYS"
	policyNever  = "NEVER"
)

// SQLInstance is a Cloud SQL instance. Its With methods return a modified copy.
type SQLInstance struct {
	Project, Name string
	Region        string
	Tier          string
	Edition       string // ENTERPRISE or ENTERPRISE_PLUS
	InstanceType  string // CLOUD_SQL_INSTANCE, READ_REPLICA_INSTANCE or READ_POOL_INSTANCE
	State         string // the API's state, which is RUNNABLE for a stopped instance too
	Labels        map[string]string
	CreateTime    time.Time // default: 30 days before AddSQLInstances

	Primary          string // of a replica: the name of an instance in the same project
	HighAvailability bool
	PublicIP         bool
	DiskGB           int

	Phase         InstancePhase // InstanceRunning or InstanceStopped when the instance is added
	StartDuration time.Duration // default: Timings.Instances.SQLStart
}

// NewSQLInstance returns a running PostgreSQL instance with 2 vCPUs and a private address in
// europe-west3. name is PROJECT/INSTANCE.
func NewSQLInstance(name string) SQLInstance {
	project, instance, _ := strings.Cut(name, "/")
	return SQLInstance{
		Project: project, Name: instance, Region: "europe-west3", Tier: "db-custom-2-7680", Edition: "ENTERPRISE",
		InstanceType: "CLOUD_SQL_INSTANCE", State: "RUNNABLE", DiskGB: 10, Phase: InstanceRunning,
	}
}

// FullName returns PROJECT/INSTANCE.
func (s SQLInstance) FullName() string { return s.Project + "/" + s.Name }

// WithLabel adds a user label.
func (s SQLInstance) WithLabel(key, value string) SQLInstance {
	s.Labels = withEntry(s.Labels, key, value)
	return s
}

// WithRegion sets the region.
func (s SQLInstance) WithRegion(region string) SQLInstance {
	s.Region = region
	return s
}

// WithPhase sets the initial phase.
func (s SQLInstance) WithPhase(phase InstancePhase) SQLInstance {
	s.Phase = phase
	return s
}

// WithPrimary makes the instance a read replica of primary, an instance name in the same project.
func (s SQLInstance) WithPrimary(primary string) SQLInstance {
	s.InstanceType, s.Primary = "READ_REPLICA_INSTANCE", primary
	return s
}

// WithReadPool makes the instance a read pool of primary.
func (s SQLInstance) WithReadPool(primary string) SQLInstance {
	s.InstanceType, s.Primary = "READ_POOL_INSTANCE", primary
	return s
}

type sqlInstance struct {
	SQLInstance
	activationPolicy    string
	settingsVersion     int
	replicaNames        []string
	runningOperation    *sqlOperation
	deferredMaintenance time.Duration // added to the next start
	cachedJSON          maskedJSON
}

// AddSQLInstances creates Cloud SQL instances. A primary must be added before its replicas.
func (e *Emulator) AddSQLInstances(instances ...SQLInstance) error {
	e.lock()
	defer e.unlock()
	for _, spec := range instances {
		databases := e.getInstanceProject(spec.Project).databases
		primary := databases[spec.Primary]
		switch {
		case spec.Project == "" || spec.Name == "" || strings.Contains(spec.Name, "/"):
			return newInvalidArgument("Cloud SQL instance name %q is not PROJECT/INSTANCE.", spec.FullName())
		case databases[spec.Name] != nil:
			return Errorf(http.StatusConflict, "The Cloud SQL instance %s already exists.", spec.FullName())
		case spec.Primary != "" && primary == nil:
			return newNotFound("The primary %q of Cloud SQL instance %s does not exist.", spec.Primary, spec.FullName())
		case primary != nil:
			primary.replicaNames = append(primary.replicaNames, spec.Name)
			primary.cachedJSON = nil
		}
		s := &sqlInstance{SQLInstance: spec, activationPolicy: policyAlways, settingsVersion: 1}
		s.Labels, s.CreateTime = maps.Clone(s.Labels), cmp.Or(s.CreateTime, e.now.AddDate(0, 0, -30).Truncate(time.Millisecond))
		if s.Phase == InstanceStopped {
			s.activationPolicy = policyNever
		}
		databases[s.Name] = s
		e.recordInstanceChange(s.FullName(), s.Phase, "")
	}
	return nil
}

// GetSQLInstance returns the Cloud SQL instance PROJECT/INSTANCE with its actual phase.
func (e *Emulator) GetSQLInstance(name string) (SQLInstance, bool) {
	e.lock()
	defer e.unlock()
	s, err := e.findSQLInstance(name)
	if err != nil {
		return SQLInstance{Phase: InstanceDeleted}, false
	}
	result := s.SQLInstance
	result.Labels = maps.Clone(s.Labels)
	return result, true
}

func (e *Emulator) findSQLInstance(name string) (*sqlInstance, error) {
	project, instance, _ := strings.Cut(name, "/")
	if s := e.getInstanceProject(project).databases[instance]; s != nil {
		return s, nil
	}
	err := newNotFound("The Cloud SQL instance does not exist.")
	err.Reason = "instanceDoesNotExist"
	return nil, err
}

func (e *Emulator) setSQLPhase(s *sqlInstance, phase InstancePhase, caller string) {
	if s.Phase != phase {
		s.Phase = phase
		e.recordInstanceChange(s.FullName(), phase, caller)
	}
}

func (s *sqlInstance) setActivationPolicy(policy string) {
	s.activationPolicy = policy
	s.settingsVersion++
	s.cachedJSON = nil
}

func (s SQLInstance) formatResource() string { return "projects/" + s.Project + "/instances/" + s.Name }

func (s *sqlInstance) encodeJSON() jsontext.Value {
	availability, primary := "ZONAL", ""
	if s.HighAvailability {
		availability = "REGIONAL"
	}
	if s.Primary != "" {
		primary = s.Project + ":" + s.Primary
	}
	hostNumber := strconv.FormatUint(2+hashString(s.FullName())%250, 10)
	addresses := []jsonObject{{"type": "PRIVATE", "ipAddress": "10.64.0." + hostNumber}}
	if s.PublicIP {
		addresses = append(addresses, jsonObject{"type": "PRIMARY", "ipAddress": "198.51.100." + hostNumber})
	}
	return mustMarshal(omitEmpty(jsonObject{
		"kind": "sql#instance", "name": s.Name, "project": s.Project, "region": s.Region, "gceZone": s.Region + "-a",
		"state": s.State, "instanceType": s.InstanceType, "databaseVersion": "POSTGRES_16", "backendType": "SECOND_GEN",
		"createTime": s.CreateTime, "selfLink": sqlURL + s.formatResource(), "connectionName": s.Project + ":" + s.Region + ":" + s.Name,
		"masterInstanceName": primary, "replicaNames": s.replicaNames, "ipAddresses": addresses,
		"settings": omitEmpty(jsonObject{
			"kind": "sql#settings", "activationPolicy": s.activationPolicy, "settingsVersion": strconv.Itoa(s.settingsVersion),
			"tier": s.Tier, "edition": s.Edition, "availabilityType": availability, "userLabels": s.Labels,
			"dataDiskType": "PD_SSD", "dataDiskSizeGb": strconv.Itoa(s.DiskGB), "ipConfiguration": jsonObject{"ipv4Enabled": s.PublicIP},
		}),
	}))
}
