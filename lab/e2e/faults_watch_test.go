package e2e

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab/faulty"
)

func TestAWatchThatNeverAnswersDoesNotStallARun(t *testing.T) {
	t.Parallel()
	for _, fault := range []faulty.Fault{faulty.WatchHangs, faulty.WatchSilent} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			s := newRemoveScene(t)
			proxy, err := faulty.Start(s.op.user.Config, faulty.Options{Rates: faulty.Rates{fault: 1}, Dir: t.TempDir()})
			labCheck(t, err)
			defer proxy.Close()
			client, err := slipway.New(proxy.Config, slipway.Options{})
			labCheck(t, err)
			// The time-out is shorter than the 30 s after which a run reads an object whatever its watch says.
			result, err := client.Apply(t.Context(), s.bundle(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: NAME, name: once},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: lab.example/once:1}]}}}}`),
				slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: 28 * time.Second}})
			if err != nil {
				t.Errorf("%v\n%s", err, troubleIn(result))
			}
			if proxy.Counts()[fault] == 0 {
				t.Error("no watch met the fault")
			}
		})
	}
}
