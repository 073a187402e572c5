package statusstore

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

func TestAStoredCommandIsPlainAndTakesItsReadersFlags(t *testing.T) {
	text := Record{Bundles: []event.Sync{{Problems: []event.Cause{{Fix: "run " + advice.Kubectl.Quoted("get pods")}}}}}.Encode()
	var plain Record
	if err := json.Unmarshal([]byte(text), &plain); err != nil || plain.Bundles[0].Problems[0].Fix != "run `kubectl get pods`" {
		t.Errorf("stored %s: %v", text, err)
	}
	read, err := decode(&corev1.ConfigMap{Data: map[string]string{key: text}})
	if err != nil {
		t.Fatal(err)
	}
	if again := read.Encode(); again != text {
		t.Errorf("the next leader stores %s", again)
	}
	advice.Words{Flags: func(advice.Program, string) string { return " --context prod" }}.Fill(&read)
	if got := read.Bundles[0].Problems[0].Fix; got != "run `kubectl get pods --context prod`" {
		t.Errorf("got %s", got)
	}
}
