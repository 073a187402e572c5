package diagnose

import (
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// An ID is the stable name of a kind of cause. docs/findings.md is generated from the comments below.
type ID string

// Workloads.
const (
	// ImagePull: The image cannot be pulled. The evidence is the registry's response. Fix: Correct the name, tag or pull secret.
	ImagePull ID = "image-pull"
	// ImageInvalid: The image's name is malformed, or it is absent and may not be pulled. Fix: Correct the image or its pull
	// policy.
	ImageInvalid ID = "image-invalid"
	// CrashLoop: A container keeps exiting. The evidence is its exit code and last log lines. Fix: Read its log.
	CrashLoop ID = "crash-loop"
	// ConfigInvalid: The kubelet cannot create a container, as when a Secret lacks a key. Fix: Correct the pod template.
	ConfigInvalid ID = "config-invalid"
	// MissingSecret: Pods need a Secret that does not exist. Fix: Create it, or start the controller that creates it.
	MissingSecret ID = "missing-secret"
	// MissingConfigMap: Pods need a ConfigMap that does not exist. Fix: Create it.
	MissingConfigMap ID = "missing-configmap"
	// Unschedulable: No node fits the pods, or there is none. Fix: Add a node, or relax the pods' requests and constraints.
	Unschedulable ID = "unschedulable"
	// VolumePending: A volume claim is not bound. Fix: Check its storage class and provisioner.
	VolumePending ID = "volume-pending"
	// PodsRefused: Pods cannot be created: a quota, Pod Security, a policy, no ServiceAccount. Fix: Follow the evidence.
	PodsRefused ID = "pods-refused"
	// NotReady: Pods are not ready after 30 s, and report no reason. Fix: Describe the pod.
	NotReady ID = "not-ready"
	// RolloutStuck: A Deployment is paused, or a StatefulSet waits for a broken pod of an earlier revision. Fix: Resume it, or
	// delete that pod.
	RolloutStuck ID = "rollout-stuck"
	// JobFailed: A Job has failed. Fix: Remove the cause, and delete the Job.
	JobFailed ID = "job-failed"
	// PodFailed: A pod without a controller has failed. Fix: Remove the cause, and delete the pod.
	PodFailed ID = "pod-failed"
	// OwnedFailed: A custom resource is not ready, and an object that it owns has failed, such as an ACME order. If the custom
	// resource reports a failure too, a run waits only 10 s. Fix: Describe that object.
	OwnedFailed ID = "owned-failed"
	// OwnedPending: A custom resource is not ready, and an object that it owns is waiting, such as an ACME challenge. Fix: Describe
	// that object.
	OwnedPending ID = "owned-pending"
	// Unhealthy: An object of a bundle does not pass its health check. It is a risk while the object has neither failed nor been
	// ready. Fix: Describe the object.
	Unhealthy ID = "unhealthy"
	// WarningEvent: An object of another kind is not ready, and has a recent warning. Fix: Describe the object.
	WarningEvent ID = "warning-event"
)

// From the API server to the pod.
const (
	// BackendGone: The Service's namespace is deleted, being deleted, or runs nothing. Fix: Install the add-on again, or remove its
	// webhook configurations and APIServices. Never switch conversion to `None`.
	BackendGone ID = "backend-gone"
	// ServiceMissing: The Service does not exist, although something runs in its namespace. If an operator may create it, a run
	// waits 75 s. Fix: Apply the add-on again.
	ServiceMissing ID = "service-missing"
	// WrongNamespace: A webhook or APIService refers to a Service or CA source in a namespace where the add-on is not. Fix: Correct
	// the reference.
	WrongNamespace ID = "wrong-namespace"
	// PortMissing: The Service lacks the port, or leads to a named port that its pods lack. Fix: Correct the port.
	PortMissing ID = "port-missing"
	// NoEndpoints: The Service selects nothing, or no pod is ready yet. Fix: Make the selector match.
	NoEndpoints ID = "no-endpoints"
	// ScaledToZero: A backend, injector or controller has no replicas. Fix: Scale it up.
	ScaledToZero ID = "scaled-to-zero"
	// Unreachable: The pods are ready, and calls never arrive: a firewall, a network policy, an overlay network. Fix: Open the
	// named port to the control plane, or use `hostNetwork`.
	Unreachable ID = "unreachable"
	// ConnectionRefused: Nothing listens on the port, or a firewall rejects it. Fix: Check `targetPort` and the server's address.
	ConnectionRefused ID = "connection-refused"
	// KubeletAnswers: The kubelet responds instead of the pod, as on port 10250 on Fargate. Fix: Move the server to another port.
	KubeletAnswers ID = "kubelet-answers"
	// ProxyInterferes: The API server calls through an HTTP proxy. Fix: Add `.svc` and the cluster's ranges to its `NO_PROXY`.
	ProxyInterferes ID = "proxy-interferes"
	// PathNotFound: The server returns 404. Fix: Apply one release of the add-on completely.
	PathNotFound ID = "path-not-found"
	// BackendTimeout: The server takes connections, and responds too late. Fix: Check its load, or raise `timeoutSeconds`.
	BackendTimeout ID = "backend-timeout"
	// BackendError: Any other bad reply, or a port without TLS. Fix: Read its log.
	BackendError ID = "backend-error"
)

// Certificates. If the CA's source or injector is at fault, that is the finding, and the state of the CA is its evidence.
const (
	// CAMissing: `caBundle` is empty or a placeholder. Fix: Inject the CA.
	CAMissing ID = "ca-missing"
	// CAExpired: Every certificate in `caBundle` has expired. Fix: Renew and inject it.
	CAExpired ID = "ca-expired"
	// CAStale: `caBundle` lacks the CA that its source holds. Fix: Restart the injector, or run `slipway repair`.
	CAStale ID = "ca-stale"
	// CAMismatch: The server's certificate is not signed by `caBundle`. Fix: Inject the right CA, or restart pods that serve an old
	// certificate.
	CAMismatch ID = "ca-mismatch"
	// CAExpiring: Risk: the CA expires within 30 days. An injected CA must also be in the last quarter of its life. Fix: Renew it.
	CAExpiring ID = "ca-expiring"
	// CASourceMissing: The Certificate or Secret that the injection annotation names does not exist. Fix: Create it, or correct the
	// annotation.
	CASourceMissing ID = "ca-source-missing"
	// CertificateExpired: The server's certificate has expired, or is not valid yet. Fix: Renew it, and restart the pods.
	CertificateExpired ID = "certificate-expired"
	// CertificateExpiring: Risk: a certificate in a Secret that the pods mount expires soon, by the same rule as `ca-expiring`.
	// Fix: Renew it.
	CertificateExpiring ID = "certificate-expiring"
	// CertificateName: The server's certificate is not for `SERVICE.NAMESPACE.svc`. Fix: Issue it for that name.
	CertificateName ID = "certificate-name"
	// CertificatePending: The Certificate behind a CA or a mounted Secret is not issued. Fix: Check its issuer.
	CertificatePending ID = "certificate-pending"
	// InjectorMissing: An object asks for CA injection, and no workload has the injector's role. Fix: Install the injector, or
	// correct its binding.
	InjectorMissing ID = "injector-missing"
)

// Controllers.
const (
	// LockRefused: An authorizer or a policy denies the Lease for leader election, as GKE Autopilot does in `kube-system`. Fix:
	// Move the Lease and its Role to the add-on's namespace.
	LockRefused ID = "lock-refused"
	// LockNoRole: No Role allows the Lease, as when a namespace override moved the Role and not the flag. Fix: Change the flag, or
	// add the Role.
	LockNoRole ID = "lock-no-role"
	// LockNoNamespace: The Lease's namespace does not exist. Fix: Change the flag.
	LockNoNamespace ID = "lock-no-namespace"
	// LockHeld: A pod that is gone still holds the Lease. `doctor` reports it only if over two minutes remain. Fix: Wait, or delete
	// the Lease.
	LockHeld ID = "lock-held"
	// PermissionDenied: A controller logs a refusal, and an access review confirms it. Fix: Correct its role or binding.
	PermissionDenied ID = "permission-denied"
)

// What webhooks match.
const (
	// MatchesItself: Risk: a webhook matches the pods that serve it. Fix: Exclude its namespace.
	MatchesItself ID = "matches-itself"
	// MatchesSystem: Risk: a webhook matches Leases or pods of Kubernetes itself. `Ignore` does not help when it hangs. Fix:
	// Exclude `kube-system` and `kube-node-lease`.
	MatchesSystem ID = "matches-system"
	// WebhookDeadlock: A webhook has no pod, and rejects the pods that would serve it. Fix: Run `slipway repair`, which exempts
	// those pods until they are up.
	WebhookDeadlock ID = "webhook-deadlock"
)

// Deletions and stored objects. If a broken APIService or webhook blocks the deletion of a namespace or CRD, it is reported
// under its own ID.
const (
	// FinalizerOrphaned: An object is being deleted, and the controller for its finalizer is gone. Fix: Install the controller
	// again, or run `slipway repair finalizer-orphaned`, which skips its clean-up.
	FinalizerOrphaned ID = "finalizer-orphaned"
	// DeletionDenied: A webhook or policy denies a deletion, or the removal of a finalizer. Fix: Do what the denial asks.
	DeletionDenied ID = "deletion-denied"
	// DeletionStuck: A deletion is stuck for no known reason. It is reported after 30 s in a run or if the namespace reports a
	// failure, and otherwise after 5 minutes. Fix: Follow the evidence. Never remove a namespace's own finalizer.
	DeletionStuck ID = "deletion-stuck"
	// VersionMissing: Objects are stored in a version that the CRD no longer has. Fix: Restore the version, migrate, and then
	// remove it.
	VersionMissing ID = "version-missing"
)

// Upgrades, uninstalls, drains and restarts. These are risks. All but `webhook-cycle` are advisories: they come from how an
// add-on is set up, and do not fail a rollout.
const (
	// OldStoredVersions: `status.storedVersions` lists an old version, so an upgrade cannot remove it. Fix: Run `slipway repair`.
	OldStoredVersions ID = "old-stored-versions"
	// StaleManagedFields: Objects' `managedFields` name a version that is deprecated or not served. Once the CRD has lost the
	// version it is a fault: server-side apply fails. Fix: Run `slipway repair`.
	StaleManagedFields ID = "stale-managed-fields"
	// CRDOwned: A CRD and its objects would be deleted with an owner: one in `ownerReferences`, a Helm release without `keep`, or a
	// Flux Kustomization that prunes. Fix: Remove the reference, or annotate the CRD in its source.
	CRDOwned ID = "crd-owned"
	// DrainBlocked: A PodDisruptionBudget allows no eviction of a webhook's or APIService's pod, or two budgets select it. Fix:
	// Allow one unavailable pod.
	DrainBlocked ID = "drain-blocked"
	// WebhookSinglePod: A fail-closed admission webhook, or a conversion webhook, has one pod. Fix: Run two.
	WebhookSinglePod ID = "webhook-single-pod"
	// WebhookSingleNode: All of such a webhook's pods are on one node. Fix: Spread them.
	WebhookSingleNode ID = "webhook-single-node"
	// WebhookCycle: Fail-closed webhooks must admit each other's pods, so none can start once all are down. Fix: Exclude their
	// namespaces.
	WebhookCycle ID = "webhook-cycle"
)

// What tools leave behind.
const (
	// HelmStuck: A release's latest revision is `failed`, `pending-*` or `uninstalling`. It names the hook Job and the cause, which
	// is a finding of its own. A failed upgrade of a deployed release is a risk. Fix: Remove the cause; then adopt the objects, or
	// roll back.
	HelmStuck ID = "helm-stuck"
	// WebhookUnfinished: A run of Slipway left a limit, an exemption or a probe entry on a webhook configuration. Probe entries
	// alone are a risk. Fix: Run the same command again.
	WebhookUnfinished ID = "webhook-unfinished"
	// RunUnfinished: Risk: a bundle's last run failed or was killed. If a hook blocks the bundle, it is named. Fix: Run the same
	// command again.
	RunUnfinished ID = "run-unfinished"
	// StateUnreadable: A bundle's inventory is damaged, or of a newer format. Fix: Restore its Secrets, or upgrade Slipway.
	StateUnreadable ID = "state-unreadable"
)

const (
	// moment lets the caches of the API server catch up with a fix that was just written.
	moment = 3 * time.Second
	// retries spans the first three attempts of the kubelet's back-off.
	retries = 40 * time.Second
	// handover is how long a leader's lease can take to pass on.
	handover = 75 * time.Second
	// resync covers the kubelet's delay in updating a mounted Secret.
	resync = 2 * time.Minute
)

var patience = map[ID]time.Duration{
	ImageInvalid: 0, JobFailed: 0, PodFailed: 0, VersionMissing: 0, HelmStuck: 0, StateUnreadable: 0,
	RunUnfinished: 0, WebhookUnfinished: 0,

	BackendGone: moment, ServiceMissing: moment, PortMissing: moment, WrongNamespace: moment, ScaledToZero: moment,
	LockRefused: moment, LockNoRole: moment, LockNoNamespace: moment, PermissionDenied: moment,

	ImagePull: retries, RolloutStuck: retries, PathNotFound: retries, KubeletAnswers: retries, InjectorMissing: retries,
	CASourceMissing: retries, DeletionDenied: retries, FinalizerOrphaned: retries,

	CrashLoop: handover, ConfigInvalid: handover, PodsRefused: handover, WebhookDeadlock: handover, NoEndpoints: handover,
	ConnectionRefused: handover, BackendError: handover, BackendTimeout: handover, Unreachable: handover, ProxyInterferes: handover,

	MissingSecret: resync, MissingConfigMap: resync, LockHeld: resync, CAMissing: resync, CAExpired: resync, CAStale: resync,
	CAMismatch: resync, CertificateExpired: resync, CertificateName: resync, CertificatePending: resync,

	Unhealthy: Forever, Unschedulable: Forever, VolumePending: Forever, NotReady: Forever, WarningEvent: Forever, DeletionStuck: Forever,
	CAExpiring: Forever, CertificateExpiring: Forever, MatchesItself: Forever, MatchesSystem: Forever,
	OwnedFailed: Forever, OwnedPending: Forever,
	CRDOwned: Forever, DrainBlocked: Forever, OldStoredVersions: Forever, StaleManagedFields: Forever,
	WebhookCycle: Forever, WebhookSingleNode: Forever, WebhookSinglePod: Forever,
}

// IDs returns every ID, sorted.
func IDs() []ID { return slices.Sorted(maps.Keys(patience)) }

// Severity returns the usual severity. A fault that breaks nothing yet is reported as a risk.
func (id ID) Severity() event.Severity {
	if slices.Contains([]ID{CAExpiring, CertificateExpiring, MatchesItself, MatchesSystem, RunUnfinished, WebhookCycle}, id) {
		return event.Risk
	}
	return event.Fault
}
