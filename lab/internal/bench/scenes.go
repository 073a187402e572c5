package bench

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
)

// A scene is a series of jobs on one cluster.
type scene struct {
	name  string
	tools []Tool
	// once is for a scene that repeats its own jobs, and so needs one round.
	once bool
	play func(context.Context, *trial) error
}

func scenes() []scene {
	return []scene{
		{name: "cert-manager", tools: allTools, play: playCertManager},
		{name: "kube-prometheus", tools: allTools, once: true, play: playKubePrometheus},
		{name: "platform", tools: []Tool{Slipway, Helm}, play: playPlatform},
		{name: "3000", tools: allTools, play: playEditions},
		{name: "1000", tools: []Tool{Slipway, Floor}, play: firstRun(first1000, 1000)},
		{name: "10000", tools: allTools, play: firstRun(first10000, 10000)},
		{name: "distant", tools: allTools, play: playDistant},
		{name: "crowded", tools: []Tool{Slipway}, once: true, play: playCrowded},
		{name: "migrate-2000", tools: []Tool{Slipway}, play: migration(migrate2000, 2000)},
		{name: "migrate-10000", tools: []Tool{Slipway, Floor}, play: migration(migrate10000, 10000)},
		{name: "offline", tools: []Tool{Slipway}, once: true, play: playOffline},
		{name: "check", tools: []Tool{Slipway}, once: true, play: playCheck},
	}
}

func playCertManager(ctx context.Context, t *trial) error {
	w, err := certManager(ctx)
	if err != nil {
		return err
	}
	issued := func(ctx context.Context) error {
		_, err := t.cluster.Client.CoreV1().Secrets("default").Get(ctx, certchart.IssuedSecret, metav1.GetOptions{})
		return err
	}
	if err := t.measure(ctx, certManagerIssued, w.write, issued); err != nil {
		return err
	}
	return t.measure(ctx, certManagerUnchanged, w.confirm, issued)
}

func playKubePrometheus(ctx context.Context, t *trial) error {
	w, err := kubePrometheus(t.Corpus)
	if err != nil {
		return err
	}
	if err := t.prepare(ctx, t.tool, w.write); err != nil {
		t.results.add(prometheusUnchanged, t.tool, Sample{Failed: true})
		return err
	}
	running := func(ctx context.Context) error { return t.cluster.AwaitRollout(ctx, "monitoring") }
	if err := running(ctx); err != nil {
		return err
	}
	return t.repeat(func(int) error { return t.measure(ctx, prometheusUnchanged, w.confirm, running) })
}

func playEditions(ctx context.Context, t *trial) error {
	first, second := configMaps{"many", 3000, 1}, configMaps{"many", 3000, 2}
	if err := t.store(ctx, first3000, first); err != nil {
		return err
	}
	if err := t.measure(ctx, unchanged3000, first.workload().confirm, first.storedIn(t.cluster)); err != nil {
		return err
	}
	return t.store(ctx, changed3000, second)
}

func firstRun(c Case, count int) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error { return t.store(ctx, c, configMaps{"many", count, 1}) }
}

func playDistant(ctx context.Context, t *trial) error {
	link, err := newLink(ctx, t.cluster.Config.Host, roundTrip)
	if err != nil {
		return err
	}
	defer link.Close()
	t.server = "https://" + link.Addr().String()
	return t.store(ctx, distant300, configMaps{"far", 300, 1})
}

// playCrowded puts the others in the same namespace, and has Slipway install
// them, so that its state namespace is crowded too.
func playCrowded(ctx context.Context, t *trial) error {
	pairs := func(c Case, prefix string) error {
		return t.repeat(func(i int) error { return t.store(ctx, c, configMaps{fmt.Sprint(prefix, i), 2, 1}) })
	}
	if err := t.prepare(ctx, Slipway, configMaps{"first", 2, 1}.workload().write); err != nil {
		return err
	}
	if err := pairs(pairAlone, "alone"); err != nil {
		return err
	}
	if err := t.prepare(ctx, Slipway, configMaps{"crowd", 10000, 1}.workload().write); err != nil {
		return err
	}
	return pairs(pairCrowded, "crowded")
}

func playOffline(ctx context.Context, t *trial) error {
	inputs := []struct {
		of     Case
		stream []byte
	}{
		{offline10000, configMaps{"many", 10000, 1}.workload().stages[0]},
		{offline100000, configMaps{"many", 100000, 1}.workload().stages[0]},
		{wired10000, applications(10000)},
		{wired100000, applications(100000)},
	}
	return t.repeat(func(int) error {
		for _, input := range inputs {
			j := job{script: "slipway plan many --offline -f in.yaml >/dev/null", files: map[string][]byte{"in.yaml": input.stream}}
			if err := t.measure(ctx, input.of, func(Tool, lab.User) (job, error) { return j, nil }, func(context.Context) error { return nil }); err != nil {
				return err
			}
		}
		return nil
	})
}

func playCheck(ctx context.Context, t *trial) error {
	w, err := kubePrometheus(t.Corpus)
	if err != nil {
		return err
	}
	j := job{script: "slipway check --offline -f in.yaml >/dev/null", files: map[string][]byte{"in.yaml": slices.Concat(w.stages...)}}
	return t.repeat(func(int) error {
		return t.measure(ctx, prometheusChecked, func(Tool, lab.User) (job, error) { return j, nil }, func(context.Context) error { return nil })
	})
}

func (t *trial) store(ctx context.Context, c Case, objects configMaps) error {
	return t.measure(ctx, c, objects.workload().write, objects.storedIn(t.cluster))
}

func (t *trial) repeat(do func(round int) error) error {
	for round := range t.Rounds {
		if err := do(round); err != nil {
			return err
		}
	}
	return nil
}
