package kubelet

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// awaitEnv blocks until every Secret and ConfigMap that the environment needs is there.
func (s *slot) awaitEnv(ctx context.Context) (map[string]string, bool) {
	var reported string
	for ctx.Err() == nil {
		changed := s.pod.sources.Next()
		env, err := s.pod.environment(s.spec)
		if err == nil {
			return env, true
		}
		if err.Error() != reported {
			reported = err.Error()
			s.event(corev1.EventTypeWarning, "Failed", "Error: %s", reported)
			s.wait("CreateContainerConfigError", reported)
		}
		notify.Wait(ctx, changed, time.Hour)
	}
	return nil, false
}

func (p *pod) environment(spec corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range spec.EnvFrom {
		data, err := p.envSource(from).all()
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = value
		}
	}
	for _, variable := range spec.Env {
		value, found, err := p.envValue(spec, variable, env)
		if err != nil {
			return nil, err
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (p *pod) envSource(from corev1.EnvFromSource) source {
	if from.SecretRef != nil {
		return p.secret(from.SecretRef.Name, from.SecretRef.Optional)
	}
	return p.configMap(from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
}

func (p *pod) envValue(spec corev1.Container, variable corev1.EnvVar, earlier map[string]string) (value string, found bool, err error) {
	switch from := variable.ValueFrom; {
	case from == nil:
		return expand(variable.Value, earlier), true, nil
	case from.SecretKeyRef != nil:
		return p.secret(from.SecretKeyRef.Name, from.SecretKeyRef.Optional).key(from.SecretKeyRef.Key)
	case from.ConfigMapKeyRef != nil:
		return p.configMap(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional).key(from.ConfigMapKeyRef.Key)
	case from.FieldRef != nil:
		return p.field(from.FieldRef.FieldPath), true, nil
	case from.ResourceFieldRef != nil:
		return resourceField(spec, from.ResourceFieldRef), true, nil
	}
	return "", false, nil
}

// field is the downward API.
func (p *pod) field(path string) string {
	if key, ok := strings.CutPrefix(path, "metadata.labels['"); ok {
		return p.object.Labels[strings.TrimSuffix(key, "']")]
	}
	if key, ok := strings.CutPrefix(path, "metadata.annotations['"); ok {
		return p.object.Annotations[strings.TrimSuffix(key, "']")]
	}
	return map[string]string{
		"metadata.name":           p.object.Name,
		"metadata.namespace":      p.object.Namespace,
		"metadata.uid":            string(p.object.UID),
		"spec.nodeName":           NodeName,
		"spec.serviceAccountName": p.object.Spec.ServiceAccountName,
		"status.hostIP":           NodeIP,
		"status.podIP":            p.ip,
	}[path]
}

// resourceField is a container's request or limit in units of the divisor. With no limit, it is all that the node has.
func resourceField(spec corev1.Container, field *corev1.ResourceFieldSelector) string {
	list, name, _ := strings.Cut(field.Resource, ".")
	amount := spec.Resources.Requests[corev1.ResourceName(name)]
	if list == "limits" {
		if amount = spec.Resources.Limits[corev1.ResourceName(name)]; amount.IsZero() {
			amount = node().Status.Allocatable[corev1.ResourceName(name)]
		}
	}
	divisor := cmp.Or(field.Divisor.MilliValue(), 1000)
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME). As on a node, $$ escapes and an unknown name stays as it is.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}
