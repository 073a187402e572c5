package helm

import (
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
)

// HasRenderOptions reports whether the chart is given values, or anything else that says how to render it.
func (c Chart) HasRenderOptions() bool {
	return c.HasValues() || c.Release != "" || c.SkipCRDs || c.KubeVersion != "" || len(c.APIVersions) > 0 || c.Rotate || c.Rotation != ""
}

// checkOptions refuses those that Helm would, before anything is fetched.
func (c Chart) checkOptions() error {
	if c.Release != "" && chartutil.ValidateReleaseName(c.Release) != nil {
		return fmt.Errorf("%s is not valid: use at most 53 lower-case letters, digits, inner hyphens and dots", advice.Release.With(c.Release))
	}
	if _, err := common.ParseKubeVersion(c.KubeVersion); c.KubeVersion != "" && err != nil {
		return fmt.Errorf("%s is not a version of Kubernetes, such as 1.34.2", advice.KubeVersion.With(c.KubeVersion))
	}
	if c.Keyring != "" && !c.Verify {
		return fmt.Errorf("%s has no effect without %s", advice.Keyring, advice.Verify)
	}
	return nil
}

// capabilities returns the cluster's, with the version and the APIs that the user gave.
func (c Chart) capabilities(cluster *view) (*common.Capabilities, error) {
	capabilities, err := cluster.capabilities()
	if err != nil {
		return nil, err
	}
	capabilities.APIVersions = append(capabilities.APIVersions, c.APIVersions...)
	if given, err := common.ParseKubeVersion(c.KubeVersion); err == nil { // checkOptions lets only an empty one fail
		capabilities.KubeVersion = *given
	}
	return capabilities, nil
}

// checkKubeVersion holds the chart's kubeVersion against the one that was given, or else the cluster's if there is a cluster.
func (r *renderer) checkKubeVersion() error {
	switch want, given := r.chart.Metadata.KubeVersion, r.options.KubeVersion; {
	case want == "", chartutil.IsCompatibleRange(want, r.apis.KubeVersion.String()):
	case given != "":
		return fmt.Errorf("the chart needs Kubernetes %s, but you passed %s", want, advice.KubeVersion.With(given))
	case r.cluster.client != nil:
		return fmt.Errorf("the chart needs Kubernetes %s, and the cluster runs %s; choose another version of the chart", want, r.cluster.version)
	}
	return nil
}

// crds returns the files of crds/, unless they are skipped.
func (c Chart) crds(loaded loadedChart) []chart.CRD {
	if c.SkipCRDs {
		return nil
	}
	return loaded.CRDObjects()
}

// omitted names the objects of crds/ if they are skipped, for source.File.Omitted.
func (c Chart) omitted(loaded loadedChart) []string {
	if !c.SkipCRDs {
		return nil
	}
	var files []source.File
	for _, crd := range loaded.CRDObjects() {
		files = append(files, source.File{Data: crd.File.Data})
	}
	return source.ObjectsOf(files)
}
