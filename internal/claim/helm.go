package claim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// retireHelm removes the adopted objects from every stored revision. Helm
// deletes by those manifests alone: neither an object's marks nor its
// helm.sh/resource-policy in the cluster would stop an uninstall.
func retireHelm(ctx context.Context, c Cluster, claim Claim, a adoption) (string, error) {
	histories, err := findHistories(ctx, c, claim)
	if err != nil {
		return "", err
	}
	if len(histories) == 0 {
		return fmt.Sprintf("%s has no record in a Secret or ConfigMap that you can read. If Helm keeps it elsewhere, helm uninstall still deletes the objects", claim), nil
	}
	var notes []string
	for _, history := range histories {
		r := retirement{claim: claim, adoption: a}
		for _, ref := range history {
			if _, err := c.Edit(ctx, ref, r.edit); err != nil {
				return "", err
			}
		}
		if r.concerned {
			notes = append(notes, r.note(history[0].Namespace))
		}
		if len(r.damaged) > 0 {
			notes = append(notes, "These Helm records could not be read, and were not changed: "+some(r.damaged))
		}
	}
	return strings.Join(notes, ". "), nil
}

// findHistories returns, for each release that the claim may mean, the records
// of its revisions, newest first.
func findHistories(ctx context.Context, c Cluster, claim Claim) ([][]kube.Ref, error) {
	if !isNamespace(claim.Namespace) || len(validation.IsValidLabelValue(claim.Name)) > 0 {
		return nil, nil
	}
	histories, err := listHistories(ctx, c, claim.Namespace, claim.Name)
	if len(histories) == 0 && err == nil && claim.Namespace != "" {
		// Flux can store a release apart from its objects, and a hook's
		// namespace need not be its release's.
		if histories, err = listHistories(ctx, c, "", claim.Name); kube.Is(err, kube.Forbidden) {
			return nil, nil
		}
	}
	return histories, err
}

func listHistories(ctx context.Context, c Cluster, namespace, name string) ([][]kube.Ref, error) {
	filter := kube.Filter{Labels: "owner=helm", MetadataOnly: true}
	if name != "" {
		filter.Labels += ",name=" + name
	}
	byRelease := map[string][]kube.Ref{}
	for _, driver := range []kinds.Resource{kinds.Secret, kinds.ConfigMap} {
		records, err := c.List(ctx, kube.In(driver, namespace), filter)
		if err != nil && (len(byRelease) == 0 || !kube.Is(err, kube.Forbidden)) {
			return nil, err
		}
		slices.SortFunc(records, func(a, b *unstructured.Unstructured) int { return cmp.Compare(HelmRevision(b), HelmRevision(a)) })
		for _, record := range records {
			if strings.HasPrefix(record.GetName(), "sh.helm.release.") {
				key := driver.Kind + "/" + record.GetNamespace() + "/" + label("name").value(record)
				byRelease[key] = append(byRelease[key], kube.At(driver, record.GetNamespace(), record.GetName()))
			}
		}
	}
	var histories [][]kube.Ref
	for _, key := range slices.Sorted(maps.Keys(byRelease)) {
		histories = append(histories, byRelease[key])
	}
	return histories, nil
}

// HelmRevision returns the number of one of Helm's records, or 0 for one that Helm ignores.
func HelmRevision(record *unstructured.Unstructured) int {
	number, _ := strconv.Atoi(label("version").value(record))
	return number
}

// A retirement edits the revisions of one release, newest first.
type retirement struct {
	claim Claim
	adoption

	// concerned is false for a release that only a guess led to.
	concerned bool
	latest    *release
	left      []manifest.ID
	holders   []manifest.ID
	damaged   []manifest.ID
}

func (t *retirement) edit(record *unstructured.Unstructured) (bool, error) {
	r := readRelease(record)
	if r == nil {
		// Helm passes over such a record too, so it must not stop an adoption.
		t.damaged = append(t.damaged, manifest.IDOf(record))
		return false, nil
	}
	hooks := len(r.Hooks)
	s, err := withoutAdopted(r, t.adoption)
	if err != nil {
		return false, err
	}
	// Sharing a namespace with an adopted object does not make a release the owner.
	t.concerned = t.concerned || s.removed > len(s.holders) || r.Name == t.claim.Name && r.Namespace == t.claim.Namespace
	if t.latest == nil || r.Version >= t.latest.Version {
		t.latest, t.left, t.holders = r, s.left, s.holders
	}
	if !t.concerned {
		return false, nil
	}
	// A chart's clean-up Job would delete what the release no longer lists.
	if len(t.left) == 0 {
		r.Hooks = slices.DeleteFunc(r.Hooks, runsOnRemoval)
	}
	if s.removed == 0 && len(r.Hooks) == hooks {
		return false, nil
	}
	return true, r.writeTo(record)
}

func (t *retirement) note(storedIn string) string {
	name := Claim{Tool: Helm, Name: t.latest.Name, Namespace: t.latest.Namespace}
	uninstall := advice.Helm.Command("uninstall --namespace=" + word(storedIn) + " " + word(t.latest.Name))
	note := fmt.Sprintf("%s now holds no objects: %s removes only its record", name, uninstall)
	if len(t.left) > 0 {
		note = fmt.Sprintf("%s no longer holds the adopted objects. It keeps %s, which %s deletes", name, some(t.left), uninstall)
		if slices.ContainsFunc(t.latest.Hooks, runsOnRemoval) {
			note += "; add --no-hooks, or the chart's own clean-up may delete more"
		}
	}
	if len(t.holders) > 0 {
		note += fmt.Sprintf(". It also no longer lists %s, since deleting that would delete adopted objects", some(t.holders))
	}
	return note
}
