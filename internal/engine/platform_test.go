package engine

import (
	"context"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/source"
)

func TestAnObjectThatTwoBundlesDeclareInNamelessFilesIsBadInput(t *testing.T) {
	read := func(ctx context.Context, target source.Target) (*input.Input, error) {
		target.Namespace = "default"
		return input.Read(ctx, []source.Source{source.Bytes("", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"))}, target)
	}
	_, err := PlanPlatformOffline(t.Context(), []Request{{Name: "a", Read: read}, {Name: "b", Read: read}}, "state", nil)
	if err == nil || !strings.Contains(err.Error(), "is declared by bundle b, and by bundle a") {
		t.Errorf("got %v", err)
	}
}
