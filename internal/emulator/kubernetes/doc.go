// Package kubernetes emulates the API server and the controllers of one Kubernetes cluster, as far as
// scaling workloads needs. Package emulator serves one for each GKE cluster.
//
//	cluster := cloud.GetKubernetes("pay/europe-west3/dev")
//	web := kubernetes.NewDeployment("shop", "web", 3)
//	cluster.Add(web, kubernetes.NewCronJob("shop", "export", "*/5 * * * *"))
//	cluster.Scale("dev@example.com", web.Ref(), 1)
//	cloud.Advance(time.Minute)
//	cluster.Get(web.Ref()).GetReadyReplicas()
//
// The constructors return valid manifests, which a real API server accepts too.
package kubernetes
