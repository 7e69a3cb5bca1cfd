package bench

import (
	"encoding/json/v2"
	"fmt"
	"time"
	"uuid"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/warning"
)

func newAuditMessage(kind string, data []byte) emulator.Message {
	return emulator.Message{Data: data, Attributes: map[string]string{audit.KindAttribute: kind}}
}

func (m matrixEnv) measureSweeps(c column) {
	m.deleteRollups()
	function := m.startInstance(deployment.Audit)
	defer function.stop()
	c.addUsage("Audit: sweep that rolls up one night", function.handleMessages(newAuditMessage(audit.KindSweep, nil)))
	if len(m.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/")) == 0 {
		m.t.Error("the sweep stored no rollup")
	}
	m.deleteWorkObjects(refreshTaskPrefix)
	time.Sleep(time.Second) // the sweep writes that object again
	c.addUsage("Audit: hourly sweep without a new record", m.measureColdInvocation(deployment.Audit, newAuditMessage(audit.KindSweep, nil)))
}

func (m matrixEnv) measureMessages(c column) {
	for _, dir := range listDirections() {
		function := m.startInstance(dir.getFunction())
		entryPoint, _ := getManifestEntry(dir.getFunction())
		if dir == directionSleep {
			c.addUsage(entryPoint+": start of the process", resourceUsage{function.startupTime, function.readCPUTime(), readPeakMiB(function.pid), 0})
		}
		c.addUsage(entryPoint+": first tick of an instance", function.handleMessages(newMessage(deployment.TickPayload)))
		c.addUsage(entryPoint+": later tick", function.handleMessages(newMessage(deployment.TickPayload)))
		function.stop()
	}
	m.measureAuditMessages(c, m.takeMessages(deployment.Audit, warning.MessageKind))
}

// measureTransitions puts the targets of one project to sleep, and wakes them. The batches of other projects are dropped.
func (m matrixEnv) measureTransitions(c column) {
	for i, data := range []string{`{"all":true,"for":"1d"}`, `{"all":true,"resume":true}`} {
		dir := listDirections()[i]
		entryPoint, _ := getManifestEntry(dir.getFunction())
		m.takeMessages(dir.getFunction(), "")
		// The invocation that receives the request reconciles a fleet of one target itself.
		usage, names := m.measureColdInvocation(dir.getFunction(), newMessage(data)), []string{sampleCluster}
		if m.fleet.targetCount > 1 {
			c.addUsage(entryPoint+": request for all, until it is split", usage)
			var batch emulator.Message
			batch, names = m.selectLargestBatch(m.takeMessages(dir.getFunction(), ""))
			usage = m.measureColdInvocation(dir.getFunction(), batch)
			// A cluster stays awake until its namespaces have stored the request. This invocation simulates the next tick.
			m.measureColdInvocation(dir.getFunction(), batch)
		}
		c.addUsage(fmt.Sprintf("%s: %s of one batch", entryPoint, dir), usage)
		c.addRowf("targets in the batch", "%d", len(names))
		for _, name := range names {
			stored, err := m.ReadState(name)
			if expectNoError(m.t, err); stored.Phase != dir.getPhase() {
				m.t.Fatalf("%s is %s after the %s", name, stored.Phase, dir)
			}
		}
	}
}

// selectLargestBatch returns the largest batch that has all targets of its project, and their names.
// In any other batch, a cluster could wait for a namespace that is not in it.
func (m matrixEnv) selectLargestBatch(messages []emulator.Message) (largest emulator.Message, names []string) {
	byProject := map[string][]emulator.Message{}
	for _, message := range messages {
		project := m.decodeBatch(message)[0].Cluster.Project
		byProject[project] = append(byProject[project], message)
	}
	for _, project := range m.fleet.ListProjects() {
		if batches := byProject[project]; len(batches) == 1 && len(m.decodeBatch(batches[0])) > len(names) {
			largest, names = batches[0], nil
			for _, ref := range m.decodeBatch(largest) {
				names = append(names, ref.String())
			}
		}
	}
	if len(names) == 0 {
		m.t.Fatalf("none of %d batches has a whole project", len(messages))
	}
	return largest, names
}

func (m matrixEnv) decodeBatch(message emulator.Message) []resource.Ref {
	var envelope struct {
		Batch struct {
			Targets []resource.Ref `json:"clusters"`
		} `json:"batch"`
	}
	expectNoError(m.t, json.Unmarshal(message.Data, &envelope))
	return envelope.Batch.Targets
}

func (m matrixEnv) measureAuditMessages(c column, warnings []emulator.Message) {
	m.deleteWorkObjects("told/") // a warning is posted only once
	function := m.startInstance(deployment.Audit)
	defer function.stop()
	function.handleMessages(newAuditMessage(audit.KindSweep, nil)) // creates the clients

	record := m.night[len(m.night)-1]
	record.ID, record.Seq, record.Time = uuid.New().String(), 0, time.Now()
	data, err := record.Encode()
	expectNoError(m.t, err)
	c.addUsage("Audit: record", function.handleMessages(newAuditMessage(audit.KindRecord, data)))
	if _, isStored := m.cloud.GetObject(sandbox.Project.AuditBucket(), record.ObjectName()); !isStored {
		m.t.Errorf("%s is not stored", record.ObjectName())
	}

	m.takeMessages(deployment.Audit, logEntryKind)
	expectNoError(m.t, m.cloud.NewActor(consoleUser).Resize(sampleCluster, "pool-0", 2))
	time.Sleep(2 * getFastTimings().Resize)
	entries := m.takeMessages(deployment.Audit, logEntryKind)
	if len(entries) == 0 || len(warnings) == 0 {
		m.t.Fatalf("captured %d log entries and %d warnings, expected at least one of each", len(entries), len(warnings))
	}
	c.addUsage("Audit: log entries of an external resize", function.handleMessages(entries...))

	hitCount := m.webhookHits.Load()
	c.addUsage("Audit: warning", function.handleMessages(warnings[len(warnings)-1]))
	if m.webhookHits.Load() == hitCount {
		m.t.Error("the warning was not posted")
	}
}
