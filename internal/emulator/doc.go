// Package emulator emulates GKE, Compute instance groups, Cloud Storage, Pub/Sub, Cloud Scheduler
// and audit logs in one http.Handler, including their known failure modes. It imports no curfew
// package, so that a bug cannot be present in both the product and its test double.
//
//	cloud := emulator.New(emulator.Options{}) // system time: fake inside testing/synctest
//	defer cloud.Close()
//	cloud.AddClusters(emulator.NewCluster("pay/europe-west3/dev",
//		emulator.NewPool("main", 3),
//		emulator.NewPool("web", 2, 1, 0).WithAutoscaling(0, 5),
//	).WithLabel("env", "dev"))
//	cloud.AddBucket(emulator.Bucket{Project: "ops", Name: "ops-state", Versioned: true})
//	cloud.Subscribe("projects/ops/topics/ticks", "worker", handle)
//	cloud.AddJob("projects/ops/locations/europe-west3/jobs/tick", "* * * * *", "projects/ops/topics/ticks", data)
//
// Configure Google's clients with [Emulator.NewClientAs] and an endpoint under [GetEndpoint], or serve
// the Emulator on loopback. The APIs are at /container, /compute/v1, /storage/v1, /upload/storage/v1,
// /pubsub, /cloudscheduler and /cloudresourcemanager. The path prefix /as/CALLER or /as/CALLER~INVOCATION
// identifies the caller, except in storage uploads (see [Emulator.NewHandlerAs]). With an in-memory client,
// the context also identifies the invocation: a push delivery or a call of [Emulator.StartInvocation].
//
// Go methods accept a cluster name as "PROJECT/LOCATION/NAME" or as a full "projects/…" resource name.
//
//   - Time: [Options.Time], [Emulator.Now], [Emulator.Sleep], [Emulator.AdvanceTo].
//   - Undocumented Google Cloud behavior: [Behavior], [RandomBehavior].
//   - Fault injection: [Emulator.SetFaultInjector], [Emulator.SetDeliveryPolicy], [Emulator.SetTickFilter],
//     [Emulator.InjectProvisioningFault], [Emulator.SetDrainDuration], [Emulator.StartMaintenance],
//     [Emulator.SetAuthorizer].
//   - External changes by users and other controllers: [Emulator.NewActor].
//   - Kubernetes objects and access to them: [Emulator.GetKubernetes], [Emulator.SetAccess], [Emulator.AttachKubernetes].
//   - Inspection: [Emulator.GetCluster], [Emulator.GetNodes], [Emulator.GetHistory], [Emulator.GetCallCounts].
//   - Additional APIs: [Emulator.Handle], [Emulator.OnAuditLog], [WriteJSON], [WriteError].
//
// All methods are safe for concurrent use. Hooks run without the lock held, possibly concurrently,
// and may call the emulator.
package emulator
