package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Validates job time zones on hosts without tzdata.

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
)

type job struct {
	name            string
	fields          Fields
	topic           string
	message         messagePayload
	intervalMinutes int
	nextRun         *event // not pending while the job is paused
	lastAttempt     time.Time
	lastError       error
}

// AddJob creates the Scheduler job projects/P/locations/L/jobs/J, which publishes data to a topic.
func (e *Emulator) AddJob(name, schedule, topic string, data []byte) error {
	e.lock()
	defer e.unlock()
	_, err := e.addJob(name, Fields{"schedule": mustMarshal(schedule), "pubsubTarget": mustMarshal(jsonObject{"topicName": topic, "data": data})})
	return err
}

// PauseJob pauses a job if paused is true, and resumes it otherwise.
func (e *Emulator) PauseJob(name string, paused bool) error {
	e.lock()
	defer e.unlock()
	j, err := e.findJob(name)
	if err == nil {
		e.scheduleJob(j, !paused)
	}
	return err
}

// SetTickFilter skips each scheduled run for which keep returns false. A nil keep skips none.
func (e *Emulator) SetTickFilter(keep func(job string, at time.Time) bool) {
	e.withLock(func() { e.hooks.tickFilter = keep })
}

func (e *Emulator) addJob(name string, fields Fields) (*job, error) {
	if e.jobs[name] != nil {
		return nil, Errorf(http.StatusConflict, "Job %s already exists.", name)
	}
	j := &job{name: name}
	if err := j.configure(fields); err != nil {
		return nil, err
	}
	e.jobs[name] = j
	e.scheduleJob(j, true)
	return j, nil
}

func (j *job) configure(fields Fields) error {
	var spec struct {
		Schedule string `json:"schedule"`
		TimeZone string `json:"timeZone"`
		Target   struct {
			messagePayload
			Topic string `json:"topicName"`
		} `json:"pubsubTarget"`
	}
	if err := json.Unmarshal(mustMarshal(fields), &spec); err != nil {
		return newInvalidArgument("Invalid JSON payload received. %v", err)
	}
	step, everyHour := strings.CutSuffix(strings.Join(strings.Fields(spec.Schedule), " "), " * * * *")
	if step == "*" {
		step = "*/1"
	}
	step, stepped := strings.CutPrefix(step, "*/")
	minutes, _ := strconv.Atoi(step) // Invalid input yields 0, which is rejected below.
	if !everyHour || !stepped || minutes < 1 || minutes > 59 {
		return newInvalidArgument(`Schedule %q is invalid, or beyond the emulator, which knows "* * * * *" and "*/N * * * *".`, spec.Schedule)
	}
	if _, err := time.LoadLocation(spec.TimeZone); err != nil {
		return newInvalidArgument("Time zone %q is invalid.", spec.TimeZone)
	}
	if !strings.HasPrefix(spec.Target.Topic, "projects/"+getPathSegment(j.name, "projects")+"/topics/") {
		return newInvalidArgument("The job needs a Pub/Sub target whose topic is in the job's project.")
	}
	if err := spec.Target.validate(); err != nil {
		return err
	}
	j.fields = withEntry(fields, "timeZone", mustMarshal(cmp.Or(spec.TimeZone, "Etc/UTC")))
	j.topic, j.message, j.intervalMinutes = spec.Target.Topic, spec.Target.messagePayload, minutes
	for _, outputOnly := range []string{"name", "state", "status", "scheduleTime", "lastAttemptTime"} {
		delete(j.fields, outputOnly)
	}
	return nil
}

func (e *Emulator) scheduleJob(j *job, enabled bool) {
	if e.cancelEvent(j.nextRun); !enabled {
		return
	}
	at := e.now.Truncate(time.Minute).Add(time.Minute)
	for at.Minute()%j.intervalMinutes != 0 {
		at = at.Add(time.Minute)
	}
	j.nextRun = e.scheduleEvent(at.Sub(e.now), func() {
		e.scheduleJob(j, true)
		keep := e.hooks.tickFilter
		if keep == nil {
			e.publishJobMessage(j)
			return
		}
		e.runAfterUnlock(func() {
			if keep(j.name, at) {
				e.withLock(func() { e.publishJobMessage(j) })
			}
		})
	})
}

func (e *Emulator) publishJobMessage(j *job) {
	j.lastAttempt = e.now
	_, j.lastError = e.publish(j.topic, j.message.Data, j.message.Attributes)
}

func (j *job) encodeJSON() jsontext.Value {
	out := withEntry(j.fields, "name", mustMarshal(j.name))
	out["state"] = mustMarshal("PAUSED")
	if j.nextRun.isPending() {
		out["state"], out["scheduleTime"] = mustMarshal("ENABLED"), mustMarshal(j.nextRun.at)
	}
	if !j.lastAttempt.IsZero() {
		out["lastAttemptTime"], out["status"] = mustMarshal(j.lastAttempt), mustMarshal(jsonObject{})
	}
	if j.lastError != nil {
		out["status"] = mustMarshal(jsonObject{"code": getRPCCode(toAPIError(j.lastError).Status)})
	}
	return mustMarshal(out)
}

func (e *Emulator) findJob(name string) (*job, error) {
	if j := e.jobs[name]; j != nil {
		return j, nil
	}
	return nil, newNotFound("Job not found.")
}

func (e *Emulator) registerSchedulerRoutes() {
	const jobs = "/cloudscheduler/v1/projects/{project}/locations/{location}/jobs"
	e.registerRoute("GET /cloudscheduler/v1/projects/{project}/locations", route{
		method: "cloudscheduler.ListLocations", permission: "cloudscheduler.locations.list",
		resource: func(r *request) string { return "projects/" + r.getPathValue("project") }, serve: e.listJobLocations,
	})
	e.registerRoute("GET "+jobs, route{method: "cloudscheduler.ListJobs", permission: "cloudscheduler.jobs.list", resource: getLocationResource, serve: e.listJobs})
	e.registerRoute("POST "+jobs, route{method: "cloudscheduler.CreateJob", permission: "cloudscheduler.jobs.create", resource: getLocationResource, serve: e.createJob})
	for _, m := range []struct {
		verb, suffix, method, permission string
		handle                           func(*request, *job) error
	}{
		{"GET", "", "GetJob", "get", func(*request, *job) error { return nil }},
		{"PATCH", "", "UpdateJob", "update", e.updateJob},
		{"DELETE", "", "DeleteJob", "delete", func(_ *request, j *job) error { e.scheduleJob(j, false); delete(e.jobs, j.name); return nil }},
		{"POST", ":pause", "PauseJob", "pause", func(_ *request, j *job) error { e.scheduleJob(j, false); return nil }},
		{"POST", ":resume", "ResumeJob", "enable", func(_ *request, j *job) error { e.scheduleJob(j, true); return nil }},
		{"POST", ":run", "RunJob", "run", e.runJob},
	} {
		e.registerRoute(m.verb+" "+jobs+"/{job}"+m.suffix, route{
			method: "cloudscheduler." + m.method, permission: "cloudscheduler.jobs." + m.permission,
			resource: func(r *request) string { return getLocationResource(r) + "/jobs/" + r.getPathValue("job") },
			serve: func(r *request) (any, error) {
				j, err := e.findJob(r.Resource)
				if err == nil {
					err = m.handle(r, j)
				}
				if err != nil || m.verb == http.MethodDelete {
					return jsonObject{}, err
				}
				return j.encodeJSON(), nil
			},
		})
	}
}

// listJobLocations returns three fixed regions and every region that has a job.
func (e *Emulator) listJobLocations(r *request) (any, error) {
	regions := []string{"asia-east1", "europe-west1", "us-central1"}
	for name := range e.jobs {
		regions = append(regions, getPathSegment(name, "locations"))
	}
	slices.Sort(regions)
	var items []jsontext.Value
	for _, region := range slices.Compact(regions) {
		items = append(items, mustMarshal(jsonObject{"name": r.Resource + "/locations/" + region, "locationId": region}))
	}
	return encodeList("locations", items, nil), nil
}

func (e *Emulator) listJobs(r *request) (any, error) {
	var items []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(e.jobs)) {
		if strings.HasPrefix(name, r.Resource+"/") {
			items = append(items, e.jobs[name].encodeJSON())
		}
	}
	return encodeList("jobs", items, nil), nil
}

func (e *Emulator) createJob(r *request) (any, error) {
	var fields Fields
	if err := r.decodeProtoBody(&schedulerpb.Job{}, &fields); err != nil {
		return nil, err
	}
	var name string
	if json.Unmarshal(fields["name"], &name) != nil || !strings.HasPrefix(name, r.Resource+"/jobs/") {
		return nil, newInvalidArgument(`Job name must be formatted: "%s/jobs/<JOB_ID>".`, r.Resource)
	}
	j, err := e.addJob(name, fields)
	if err != nil {
		return nil, err
	}
	return j.encodeJSON(), nil
}

func (e *Emulator) updateJob(r *request, j *job) error {
	var changes Fields
	if err := r.decodeProtoBody(&schedulerpb.Job{}, &changes); err != nil {
		return err
	}
	if err := j.configure(parseFieldMask(r.query.Get("updateMask")).updateFields(j.fields, changes)); err != nil {
		return err
	}
	e.scheduleJob(j, j.nextRun.isPending())
	return nil
}

func (e *Emulator) runJob(_ *request, j *job) error {
	if !j.nextRun.isPending() {
		return newFailedPrecondition("Job.state must be ENABLED for RunJob")
	}
	e.publishJobMessage(j)
	return nil
}
