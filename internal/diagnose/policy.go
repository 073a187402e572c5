package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

var (
	policyName     = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'(?: with binding '([^']+)')?`)
	accountLiteral = regexp.MustCompile(`system:serviceaccount[a-z0-9:.-]*`)
)

func policyID(kind, name string) manifest.ID {
	return manifest.ID{Group: kinds.Validating.Group, Kind: kind, Name: name}
}

// policySpares reports whether the policy that refused the caller's dry-run
// names the account, and so may well treat it differently.
func policySpares(s *Snapshot, fault kube.Fault, account manifest.ID) bool {
	m := policyName.FindStringSubmatch(fault.Message)
	if m == nil {
		return false
	}
	policy, _ := s.get(policyID("ValidatingAdmissionPolicy", m[1]))
	if policy == nil {
		return false
	}
	user, groups := kube.AccountUser(account)
	return slices.ContainsFunc(accountLiteral.FindAllString(fmt.Sprint(policy.Object["spec"]), -1), func(literal string) bool {
		return strings.HasPrefix(user, literal) || slices.Contains(groups, literal)
	})
}
