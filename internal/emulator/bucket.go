package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Bucket describes a bucket for [Emulator.AddBucket].
type Bucket struct {
	Project, Name string
	Versioned     bool
	VersionDays   int           // lifetime of noncurrent versions in days; 0 disables expiry
	Retention     time.Duration // minimum object age for overwrite or deletion
}

type bucket struct {
	project, name  string
	fields         Fields
	rules          bucketRules
	metageneration int64
	entries        map[string]*objectEntry
	names          []string
	sorted         bool
}

// bucketRules holds the bucket fields that the emulator enforces.
type bucketRules struct {
	Versioning Toggle `json:"versioning"`
	Retention  struct {
		Seconds jsontext.Value `json:"retentionPeriod"` // a number or a string
	} `json:"retentionPolicy"`
	Lifecycle struct {
		Rules []lifecycleRule `json:"rule"`
	} `json:"lifecycle"`
	retention time.Duration
}

type lifecycleRule struct {
	Action struct {
		Type string `json:"type"`
	} `json:"action"`
	Condition struct {
		Age            int  `json:"age"`
		NoncurrentDays int  `json:"daysSinceNoncurrentTime"`
		NewerVersions  int  `json:"numNewerVersions"`
		IsLive         bool `json:"isLive"`
	} `json:"condition"`
}

// AddBucket creates a bucket.
func (e *Emulator) AddBucket(b Bucket) error {
	fields := Fields{"name": mustMarshal(b.Name), "versioning": mustMarshal(Toggle{Enabled: b.Versioned})}
	if b.Retention > 0 {
		fields["retentionPolicy"] = mustMarshal(jsonObject{"retentionPeriod": string(mustMarshal(int64(b.Retention.Seconds())))})
	}
	if b.VersionDays > 0 {
		fields["lifecycle"] = mustMarshal(jsonObject{"rule": []jsonObject{{
			"action": jsonObject{"type": "Delete"}, "condition": jsonObject{"daysSinceNoncurrentTime": b.VersionDays},
		}}})
	}
	e.lock()
	defer e.unlock()
	_, err := e.addBucket(b.Project, fields)
	return err
}

// GetBucketProject returns the project of a bucket and whether the bucket exists.
func (e *Emulator) GetBucketProject(name string) (string, bool) {
	e.lock()
	defer e.unlock()
	if b := e.buckets[name]; b != nil {
		return b.project, true
	}
	return "", false
}

func (e *Emulator) addBucket(project string, fields Fields) (*bucket, error) {
	b := &bucket{project: project, entries: map[string]*objectEntry{}}
	if json.Unmarshal(fields["name"], &b.name) != nil || len(b.name) < 3 || len(b.name) > 63 ||
		strings.Trim(b.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return nil, newInvalidArgument("Invalid bucket name: '%s'", b.name)
	}
	if e.buckets[b.name] != nil {
		return nil, Errorf(http.StatusConflict, "Your previous request to create the named bucket succeeded and you already own it.")
	}
	b.fields = Fields{
		"kind": mustMarshal("storage#bucket"), "id": mustMarshal(b.name), "projectNumber": mustMarshal(GetProjectNumber(project)), "location": mustMarshal("US"),
		"storageClass": mustMarshal("STANDARD"), "timeCreated": mustMarshal(e.now.Truncate(time.Millisecond)), "selfLink": mustMarshal("https://www.googleapis.com/storage/v1/b/" + b.name),
	}
	if err := b.patch(fields, e.now); err != nil {
		return nil, err
	}
	e.getProject(project)
	e.buckets[b.name] = b
	return b, nil
}

func (b *bucket) patch(changes Fields, now time.Time) error {
	fields, now := applyMergePatch(b.fields, changes), now.Truncate(time.Millisecond)
	var rules bucketRules
	if err := json.Unmarshal(mustMarshal(fields), &rules); err != nil {
		return newInvalidArgument("Invalid argument: %v", err)
	}
	if seconds := strings.Trim(string(rules.Retention.Seconds), `"`); seconds != "" {
		var err error
		if rules.retention, err = time.ParseDuration(seconds + "s"); err != nil {
			return newInvalidArgument("Invalid retention period: %s", seconds)
		}
		if _, changed := changes["retentionPolicy"]; changed {
			fields["retentionPolicy"] = mustMarshal(jsonObject{"retentionPeriod": seconds, "effectiveTime": now})
		}
	}
	b.metageneration++
	fields["location"] = jsontext.Value(strings.ToUpper(string(fields["location"])))
	fields["metageneration"], fields["updated"] = mustMarshal(string(mustMarshal(b.metageneration))), mustMarshal(now)
	b.fields, b.rules = fields, rules
	return nil
}

// applyMergePatch applies changes to fields as a JSON merge patch: objects merge and null deletes a key.
func applyMergePatch(fields, changes Fields) Fields {
	out := Fields{}
	maps.Copy(out, fields)
	for key, value := range changes {
		var before, change Fields
		switch {
		case value.Kind() == 'n':
			delete(out, key)
		case json.Unmarshal(value, &change) == nil:
			_ = json.Unmarshal(out[key], &before) // A non-object value is replaced.
			out[key] = mustMarshal(applyMergePatch(before, change))
		default:
			out[key] = value
		}
	}
	return out
}

func (e *Emulator) findBucket(name string) (*bucket, error) {
	if b := e.buckets[name]; b != nil {
		return b, nil
	}
	return nil, newNotFound("The specified bucket does not exist.")
}

func (e *Emulator) insertBucket(r *request) (any, error) {
	var fields Fields
	if err := r.decodeBody(&fields); err != nil {
		return nil, err
	}
	if r.query.Get("project") == "" {
		return nil, newInvalidArgument("Required parameter: project")
	}
	b, err := e.addBucket(r.query.Get("project"), fields)
	if err != nil {
		return nil, err
	}
	return b.fields, nil
}

func (e *Emulator) listBuckets(r *request) (any, error) {
	var items []jsontext.Value
	for _, b := range slices.SortedFunc(maps.Values(e.buckets), func(a, b *bucket) int { return cmp.Compare(a.name, b.name) }) {
		if b.project == r.query.Get("project") && strings.HasPrefix(b.name, r.query.Get("prefix")) {
			items = append(items, mustMarshal(b.fields))
		}
	}
	return encodeList("items", items, jsonObject{"kind": "storage#buckets"}), nil
}

func (e *Emulator) patchBucket(r *request, b *bucket) (any, error) {
	var changes Fields
	if err := r.decodeBody(&changes); err != nil {
		return nil, err
	}
	if err := b.patch(changes, e.now); err != nil {
		return nil, err
	}
	return b.fields, nil
}

func (e *Emulator) deleteBucket(_ *request, b *bucket) (any, error) {
	for _, entry := range b.entries {
		if len(b.expireVersions(entry, e.now)) > 0 {
			return nil, Errorf(http.StatusConflict, "The bucket you tried to delete is not empty.")
		}
	}
	delete(e.buckets, b.name)
	return response{status: http.StatusNoContent}, nil
}

// expireVersions deletes the noncurrent versions that match a lifecycle rule and returns the remaining
// versions.
func (b *bucket) expireVersions(entry *objectEntry, now time.Time) []*objectVersion {
	const day = 24 * time.Hour
	matchesRule := func(rule lifecycleRule) bool {
		c, oldest := rule.Condition, entry.versions[0]
		return rule.Action.Type == "Delete" && !c.IsLive && !oldest.replacedAt.IsZero() && len(entry.versions) > c.NewerVersions &&
			now.Sub(oldest.Created) >= time.Duration(c.Age)*day && now.Sub(oldest.replacedAt) >= time.Duration(c.NoncurrentDays)*day
	}
	for len(entry.versions) > 0 && slices.ContainsFunc(b.rules.Lifecycle.Rules, matchesRule) {
		entry.versions[0], entry.versions = nil, entry.versions[1:]
	}
	return entry.versions
}
