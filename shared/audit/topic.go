package audit

import "time"

// KindAttribute is the Pub/Sub attribute that distinguishes curfew's messages
// on the audit topic from log sink entries, which do not have it.
const KindAttribute = "kind"

// Values of [KindAttribute].
const (
	KindRecord = "record"
	KindSweep  = "sweep" // has no data; triggers the Audit function's periodic work
)

// RepublishedAttribute marks a record that an outbox publishes again. The outbox retries it, so the
// Audit function acknowledges it even if it cannot be stored. Otherwise Pub/Sub would retry every copy.
const RepublishedAttribute = "republished"

// SweepInterval is the interval at which ticks publish a [KindSweep] message.
// The Audit function has no Cloud Scheduler job.
const SweepInterval = 5 * time.Minute
