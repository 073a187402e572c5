package claim

import (
	"cmp"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// DetachAdvice says how to make Flux, Argo CD or kapp forget a claim without deleting
// anything. It is empty for the other tools, whose claims Retire ends.
func DetachAdvice(claim Claim) string {
	switch claim.Tool {
	case Flux:
		return fmt.Sprintf("%s takes the objects back if it is resumed. Flux deletes nothing for it while it is suspended: "+
			"remove it from its source, or run %s. If it has other objects to keep, remove only the adopted ones from its source before you resume it",
			claim, kubectl("delete", fluxResource(claim.Kind), cmp.Or(claim.Namespace, "flux-system"), claim.Name))
	case ArgoCD:
		namespace := cmp.Or(claim.Namespace, "argocd")
		return fmt.Sprintf("%s takes the objects back at its next sync. Remove them from its source, or delete it without its objects: %s && %s",
			claim, patch(applications, namespace, claim.Name, `{"metadata":{"finalizers":null}}`), kubectl("delete", applications, namespace, claim.Name))
	case Kapp:
		return fmt.Sprintf("%s takes the objects back at its next deploy. Do not run kapp delete: remove only its record, "+
			"the ConfigMap with labelValue %s among those of %s. "+
			"Under kapp-controller, set spec.noopDelete on the App or PackageInstall before you delete that", claim, shown(claim.Name),
			advice.Kubectl.Quoted("get configmaps --all-namespaces --selector="+kappPrefix+"is-app --output=yaml"))
	}
	return ""
}
