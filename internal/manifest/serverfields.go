package manifest

import (
	"encoding/json"
	"slices"
	"strings"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// dropServerFields removes what a cluster wrote into the object, so that the
// output of kubectl get can be applied to any cluster.
func dropServerFields(o *Object) {
	metadata := MapAt(o.Object, "metadata")
	if isExported(metadata) {
		dropAllocated(o)
	}
	delete(o.Object, "status")
	deleteKeys(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields",
		"selfLink", "deletionTimestamp", "deletionGracePeriodSeconds")
	deleteKeys(MapAt(metadata, "annotations"), lastApplied,
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")
	switch o.qualifiedKind() {
	case "Namespace":
		delete(MapAt(o.Object, "spec"), "finalizers")
		delete(MapAt(metadata, "labels"), "kubernetes.io/metadata.name")
	case "StatefulSet.apps":
		for _, claim := range listAt(o.Object, "spec", "volumeClaimTemplates") {
			delete(asMap(claim), "status")
		}
	}
}

// isExported asks for two marks of a server: one alone may be a leftover in a
// file that has been maintained by hand since.
func isExported(metadata map[string]any) bool {
	marks := 0
	for _, key := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		if value := metadata[key]; value != nil && value != "" {
			marks++
		}
	}
	return marks >= 2
}

// dropAllocated removes values that an author may also choose, and that in an
// exported object hold only in the cluster that it came from.
func dropAllocated(o *Object) {
	metadata, spec := MapAt(o.Object, "metadata"), MapAt(o.Object, "spec")
	delete(metadata, "ownerReferences")
	switch o.qualifiedKind() {
	case "Service":
		dropAddresses(spec, lastAppliedSpec(metadata))
	case "Job.batch":
		dropJobSelector(metadata, spec)
	case "PersistentVolumeClaim":
		dropBinding(metadata, spec)
	case "PersistentVolume":
		deleteKeys(MapAt(spec, "claimRef"), "uid", "resourceVersion")
	case "ServiceAccount":
		dropTokenSecrets(o)
	}
}

// lastAppliedSpec returns what the author wrote, or nil if that is not on record.
func lastAppliedSpec(metadata map[string]any) map[string]any {
	var applied map[string]any
	if json.Unmarshal([]byte(StringAt(metadata, "annotations", lastApplied)), &applied) != nil {
		return nil
	}
	return MapAt(applied, "spec")
}

// dropAddresses keeps what the author is known to have chosen, such as the
// address of the cluster's DNS. With no record it also keeps the ports of a
// NodePort Service, which something outside the cluster is likely to rely on.
func dropAddresses(spec, authored map[string]any) {
	if spec["clusterIP"] != "None" && StringAt(authored, "clusterIP") == "" && authored["clusterIPs"] == nil {
		deleteKeys(spec, "clusterIP", "clusterIPs")
	}
	if authored["healthCheckNodePort"] == nil {
		delete(spec, "healthCheckNodePort")
	}
	if authored == nil && spec["type"] == "NodePort" {
		return
	}
	chosen := map[int64]bool{}
	for _, port := range listAt(authored, "ports") {
		if number, ok := asMap(port)["nodePort"].(float64); ok {
			chosen[int64(number)] = true
		}
	}
	for _, port := range listAt(spec, "ports") {
		if number, _ := asMap(port)["nodePort"].(int64); !chosen[number] {
			delete(asMap(port), "nodePort")
		}
	}
}

func dropJobSelector(metadata, spec map[string]any) {
	delete(MapAt(metadata, "annotations"), "batch.kubernetes.io/job-tracking")
	if spec["manualSelector"] == true {
		return
	}
	delete(spec, "selector")
	template := MapAt(spec, "template", "metadata")
	for _, m := range []map[string]any{metadata, template} {
		deleteKeys(MapAt(m, "labels"), "controller-uid", "job-name",
			"batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
	}
	dropIfEmpty(template, "labels")
}

func dropBinding(metadata, spec map[string]any) {
	const boundByController = "pv.kubernetes.io/bound-by-controller"
	annotations := MapAt(metadata, "annotations")
	if annotations[boundByController] != nil {
		delete(spec, "volumeName")
	}
	deleteKeys(annotations, boundByController, "pv.kubernetes.io/bind-completed", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
}

// dropTokenSecrets removes the tokens that Kubernetes generated before 1.24.
func dropTokenSecrets(o *Object) {
	secrets := slices.DeleteFunc(listAt(o.Object, "secrets"), func(secret any) bool {
		suffix, ok := strings.CutPrefix(StringAt(asMap(secret), "name"), o.GetName()+"-token-")
		return ok && len(suffix) == 5
	})
	if o.Object["secrets"] = secrets; len(secrets) == 0 {
		delete(o.Object, "secrets")
	}
}
