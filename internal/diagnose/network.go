package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const kubeletPort = 10250

var (
	timeout     = regexp.MustCompile(`(?i)deadline exceeded|i/o timeout|timeout exceeded|timed out|handshake timeout|request canceled|did not complete within`)
	noRoute     = regexp.MustCompile(`no route to host|network is unreachable|Address is not allowed|no such host|No agent available|No SSH tunnels`)
	proxyInPath = regexp.MustCompile(`proxyconnect|(?:Post|Get) "[^"]+": (?:Forbidden|Service Unavailable|Bad Gateway|Gateway Time-?out|Proxy Authentication Required)`)
	wrongName   = regexp.MustCompile(`x509: certificate (?:is valid for (.*?), not |is not valid for any names|relies on legacy Common Name)|doesn't contain any IP SANs`)
	nodeName    = regexp.MustCompile(`^(?:fargate-)?ip-\d+-\d+-\d+-\d+`)
)

// networkTrouble comes before the certificates: a call that does not arrive at the pod says nothing about them.
func networkTrouble(s *Snapshot, c call) *Finding {
	return first(s, c, proxyInterferes, connectionRefused, unreachable, kubeletAnswers).at(event.PartNetwork)
}

func (c call) says(pattern *regexp.Regexp) bool { return pattern.MatchString(c.failure) }

func (c call) timedOut() bool { return c.hung || c.says(timeout) }

func proxyInterferes(_ *Snapshot, c call) *Finding {
	if !c.says(proxyInPath) {
		return nil
	}
	return c.about(ProxyInterferes, "the API server sends its calls to %s through an HTTP proxy, which does not forward them", target(c.Endpoint)).
		fix("add .svc and the cluster's Service and pod ranges to NO_PROXY in the API server's environment")
}

func connectionRefused(s *Snapshot, c call) *Finding {
	if !strings.Contains(c.failure, "connection refused") {
		return nil
	}
	b := s.backend(c.Endpoint)
	if b.service == nil {
		return c.about(ConnectionRefused, "%s refuses the API server's connections", target(c.Endpoint)).fix("start the server, or correct its address in %s", c.Owner)
	}
	f := c.about(ConnectionRefused, "the API server's connections to port %d of the pods behind %s are refused", b.podPort, c.Service)
	var declared []int32
	for _, port := range portsOf(s.podsBehind(b)) {
		declared = union(declared, port.ContainerPort)
	}
	if len(declared) > 0 && !slices.Contains(declared, b.podPort) {
		return f.because("the pods' ports: " + few(declared)).fix("set the Service's targetPort to the port that the pods listen on")
	}
	return f.fix("check that the server listens on port %d on all addresses, and that no firewall rejects the control plane's traffic to it", b.podPort)
}

// unreachable sends a GET through the proxy, to tell a call that never arrives
// from one that the server is slow to answer.
func unreachable(s *Snapshot, c call) *Finding {
	if !c.timedOut() && !c.says(noRoute) {
		return nil
	}
	b := s.backend(c.Endpoint)
	if b.service == nil {
		return c.about(Unreachable, "the API server cannot reach %s", target(c.Endpoint)).
			fix("check that the control plane can resolve the address in %s and may connect to it", c.Owner)
	}
	if c.timedOut() && s.proxyGet(c.Endpoint).Outcome == Answered {
		return nil
	}
	f := c.about(Unreachable, "the API server cannot reach port %d of the pods behind %s, although they are ready", b.podPort, c.Service)
	if strings.Contains(c.failure, "Address is not allowed") {
		return f.fix("the control plane has no route into this overlay network: run the pods with hostNetwork: true, on a port other than %d", kubeletPort)
	}
	if policies := isolating(s, b); len(policies) > 0 {
		f.because("network policies that limit traffic to these pods: " + few(policies))
	}
	return f.fix("let the control plane reach the pods on TCP port %d in your firewall, security groups and network policies "+
		"(a private GKE cluster opens only 443 and %d); on an overlay network, as with Calico on EKS, run them with hostNetwork: true", b.podPort, kubeletPort)
}

func (s *Snapshot) proxyGet(e wiring.Endpoint) Call {
	if e.URL != "" || e.CallsAPIServer() {
		return Call{}
	}
	outcome, _ := ask(s, ProxyGet{Service: e.Service, Port: e.Port})
	return outcome
}

var networkPolicies = kinds.Guess(networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"))

func isolating(s *Snapshot, b backend) (names []string) {
	all, _ := s.list(networkPolicies, b.service.Namespace, "")
	pods := s.podsBehind(b)
	for _, o := range all {
		spec := as[networkingv1.NetworkPolicy](o).Spec
		selector, err := metav1.LabelSelectorAsSelector(&spec.PodSelector)
		if err == nil && len(pods) > 0 && selector.Matches(labels.Set(pods[0].Labels)) && slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			names = append(names, o.GetName())
		}
	}
	return names
}

// kubeletAnswers knows the kubelet by its certificate, which names the node.
func kubeletAnswers(s *Snapshot, c call) *Finding {
	m := wrongName.FindStringSubmatch(c.failure)
	b := s.backend(c.Endpoint)
	if m == nil || b.service == nil {
		return nil
	}
	pods := s.podsBehind(b)
	ofNode := slices.ContainsFunc(strings.Split(m[1], ", "), func(name string) bool {
		return nodeName.MatchString(name) || name != "" && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == name })
	})
	if !ofNode && (b.podPort != kubeletPort || m[1] != "") {
		return nil
	}
	return c.about(KubeletAnswers, "the kubelet responds on port %d instead of the pods behind %s", b.podPort, c.Service).
		fix("move the server and the Service's targetPort to a free port such as %d. On Fargate and with hostNetwork, a pod shares its node's ports", kubeletPort+10)
}

var notFound = regexp.MustCompile(`could not find the requested resource|\b404\b`)

// replyTrouble takes what is left: the call arrived, and the reply was no good.
func replyTrouble(s *Snapshot, c call) *Finding {
	var f *Finding
	switch {
	case c.failure == "", !s.NoRunActive && c.says(outdated):
		return nil
	case c.timedOut():
		f = c.about(BackendTimeout, "the server behind %s accepts connections, but does not respond in time", target(c.Endpoint)).
			fix("check its log and its CPU limit, or raise timeoutSeconds in %s", c.Owner)
	case c.says(notFound):
		path := cmp.Or(c.Path, "/")
		if c.Role == wiring.Aggregated {
			path = fmt.Sprint("/apis/", c.API)
		}
		f = c.about(PathNotFound, "the server behind %s returns 404 for %s", target(c.Endpoint), path).
			fix("%s and the pods are probably from different releases of the add-on: apply one release completely, or correct the path", c.Owner)
	case strings.Contains(c.failure, "HTTP response to HTTPS client"), strings.Contains(c.failure, "does not look like a TLS handshake"):
		f = c.about(BackendError, "the server behind %s does not use TLS on that port", target(c.Endpoint)).
			fix("point the Service's targetPort at the server's TLS port")
	default:
		f = c.about(BackendError, "the server behind %s returns errors to the API server", target(c.Endpoint)).suggest(readLog(s, c))
	}
	return f.at(event.PartPods)
}

func readLog(s *Snapshot, c call) suggestion {
	pods := s.podsBehind(s.backend(c.Endpoint))
	if len(pods) == 0 {
		return suggestion{words: "read the server's log"}
	}
	return suggestion{words: "read its log with", command: kubectl("logs", podID(pods[0])) + " --all-containers"}
}

// outdated matches errors that the rules before have found to hold no longer, or to be passing.
var outdated = regexp.MustCompile(`no endpoints available|service "[^"]+" not found|no service port|x509:|unable to load root cert|currently unable to handle|^service unavailable`)
