package diagnose

import (
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// An ID is the stable name of a kind of cause. docs/findings.md explains each.
type ID string

// Causes in workloads.
const (
	ConfigInvalid    ID = "config-invalid"
	CrashLoop        ID = "crash-loop"
	ImageInvalid     ID = "image-invalid"
	ImagePull        ID = "image-pull"
	JobFailed        ID = "job-failed"
	MissingConfigMap ID = "missing-configmap"
	MissingSecret    ID = "missing-secret"
	NotReady         ID = "not-ready"
	OwnedFailed      ID = "owned-failed"
	OwnedPending     ID = "owned-pending"
	PodFailed        ID = "pod-failed"
	PodsRefused      ID = "pods-refused"
	RolloutStuck     ID = "rollout-stuck"
	Unhealthy        ID = "unhealthy"
	Unschedulable    ID = "unschedulable"
	VolumePending    ID = "volume-pending"
	WarningEvent     ID = "warning-event"
)

// Causes between the API server and a backend.
const (
	BackendError      ID = "backend-error"
	BackendGone       ID = "backend-gone"
	BackendTimeout    ID = "backend-timeout"
	ConnectionRefused ID = "connection-refused"
	KubeletAnswers    ID = "kubelet-answers"
	NoEndpoints       ID = "no-endpoints"
	PathNotFound      ID = "path-not-found"
	PortMissing       ID = "port-missing"
	ProxyInterferes   ID = "proxy-interferes"
	ScaledToZero      ID = "scaled-to-zero"
	ServiceMissing    ID = "service-missing"
	Unreachable       ID = "unreachable"
	WrongNamespace    ID = "wrong-namespace"
)

// Causes in certificates, and in the controllers that provide them.
const (
	CAExpired           ID = "ca-expired"
	CAExpiring          ID = "ca-expiring"
	CAMismatch          ID = "ca-mismatch"
	CAMissing           ID = "ca-missing"
	CASourceMissing     ID = "ca-source-missing"
	CAStale             ID = "ca-stale"
	CertificateExpired  ID = "certificate-expired"
	CertificateExpiring ID = "certificate-expiring"
	CertificateName     ID = "certificate-name"
	CertificatePending  ID = "certificate-pending"
	InjectorMissing     ID = "injector-missing"
	LockHeld            ID = "lock-held"
	LockNoNamespace     ID = "lock-no-namespace"
	LockNoRole          ID = "lock-no-role"
	LockRefused         ID = "lock-refused"
	PermissionDenied    ID = "permission-denied"
)

// Causes in what webhooks match, in deletions, and in what tools leave behind.
const (
	DeletionDenied    ID = "deletion-denied"
	DeletionStuck     ID = "deletion-stuck"
	FinalizerOrphaned ID = "finalizer-orphaned"
	HelmStuck         ID = "helm-stuck"
	MatchesItself     ID = "matches-itself"
	MatchesSystem     ID = "matches-system"
	RunUnfinished     ID = "run-unfinished"
	StateUnreadable   ID = "state-unreadable"
	VersionMissing    ID = "version-missing"
	WebhookDeadlock   ID = "webhook-deadlock"
	WebhookUnfinished ID = "webhook-unfinished"
)

// Causes in what an upgrade, an uninstall, a node drain or a restart of the cluster would meet.
const (
	CRDOwned           ID = "crd-owned"
	DrainBlocked       ID = "drain-blocked"
	OldStoredVersions  ID = "old-stored-versions"
	StaleManagedFields ID = "stale-managed-fields"
	WebhookCycle       ID = "webhook-cycle"
	WebhookSingleNode  ID = "webhook-single-node"
	WebhookSinglePod   ID = "webhook-single-pod"
)

const (
	// moment lets the caches of the API server catch up with a cure that was just written.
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
