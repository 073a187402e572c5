package await

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestWhenAContainerHasCrashedOrIsUnready(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	exited := func(code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}
	for name, test := range map[string]struct {
		status           corev1.ContainerStatus
		crashed, unready bool
	}{
		"not started":         {corev1.ContainerStatus{}, false, false},
		"ready":               {corev1.ContainerStatus{Ready: true, State: running}, false, false},
		"ready after a crash": {corev1.ContainerStatus{Ready: true, State: running, LastTerminationState: exited(1)}, false, false},
		"running":             {corev1.ContainerStatus{State: running}, false, true},
		"finished":            {corev1.ContainerStatus{State: exited(0)}, false, false},
		"failed":              {corev1.ContainerStatus{State: exited(1)}, true, false},
		"backing off":         {corev1.ContainerStatus{LastTerminationState: exited(0)}, true, false},
		"restarted":           {corev1.ContainerStatus{State: running, LastTerminationState: exited(1)}, true, true},
	} {
		statuses := []corev1.ContainerStatus{test.status, {Ready: true, State: running}}
		for _, status := range []corev1.PodStatus{{ContainerStatuses: statuses}, {InitContainerStatuses: statuses}} {
			if crashed, unready := containerTrouble(corev1.Pod{Status: status}); crashed != test.crashed || unready != test.unready {
				t.Errorf("%s: crashed is %t, and unready %t", name, crashed, unready)
			}
		}
	}
}

func TestAPodMayTakeAsLongAsItsSlowestProbe(t *testing.T) {
	quick, slow := &corev1.Probe{PeriodSeconds: 1}, &corev1.Probe{InitialDelaySeconds: 20, PeriodSeconds: 10}
	for name, test := range map[string]struct {
		containers []corev1.Container
		want       time.Duration
	}{
		"no probe":          {[]corev1.Container{{}}, 5 * time.Second},
		"a quick one":       {[]corev1.Container{{ReadinessProbe: quick}}, 5 * time.Second},
		"a slow one":        {[]corev1.Container{{ReadinessProbe: slow}, {ReadinessProbe: quick}}, 40 * time.Second},
		"a startup probe":   {[]corev1.Container{{ReadinessProbe: quick, StartupProbe: slow}}, 40 * time.Second},
		"only for liveness": {[]corev1.Container{{LivenessProbe: slow}}, 5 * time.Second},
	} {
		if got := startupTime(corev1.Pod{Spec: corev1.PodSpec{Containers: test.containers}}); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
