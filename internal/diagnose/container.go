package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// tailLines is how much of a log a finding quotes.
const tailLines = 8

type container struct {
	corev1.ContainerStatus
	pod unreadyPod
}

func (p unreadyPod) statuses() []corev1.ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

func containersInTrouble(s *Snapshot, p unreadyPod) *Finding {
	return among(s, p.statuses(), func(s *Snapshot, status corev1.ContainerStatus) *Finding {
		return first(s, container{status, p}, imageInvalid, imageNotPulled, configInvalid, crashing)
	})
}

func (c container) waitsFor(reasons ...string) bool {
	return c.State.Waiting != nil && slices.Contains(reasons, c.State.Waiting.Reason)
}

func imageInvalid(_ *Snapshot, c container) *Finding {
	if !c.waitsFor("InvalidImageName", "ErrImageNeverPull") {
		return nil
	}
	return found(ImageInvalid, c.pod.owner, "the image %s of %s cannot be used", c.Image, c.pod.owner).
		because(c.State.Waiting.Message).fix("correct the image or the pull policy of container %s", c.Name)
}

// imageNotPulled prefers the event, which keeps the registry's answer while the status only says that it backs off.
func imageNotPulled(s *Snapshot, c container) *Finding {
	if !c.waitsFor("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed") {
		return nil
	}
	reason := c.State.Waiting.Message
	events := filter(s.warnings(c.pod, "Failed"), func(e *corev1.Event) bool { return strings.Contains(e.Message, c.Image) })
	if len(events) > 0 {
		reason = events[0].Message
	}
	return found(ImagePull, c.pod.owner, "the image %s of %s cannot be pulled", c.Image, c.pod.owner).because(reason).
		fix("check the image's name and tag, the pod's imagePullSecrets, and that the nodes can reach the registry")
}

func configInvalid(s *Snapshot, c container) *Finding {
	if !c.waitsFor("CreateContainerConfigError", "CreateContainerError") {
		return nil
	}
	message := c.State.Waiting.Message
	if strings.HasSuffix(message, `" not found`) {
		return missingSource(s, c.pod, message)
	}
	return found(ConfigInvalid, c.pod.owner, "container %s of %s cannot be created", c.Name, c.pod.owner).
		because(message).fix("correct the pod template, or the Secret or ConfigMap that it refers to")
}

// crashing stays the same finding while the container runs between two crashes.
func crashing(s *Snapshot, c container) *Finding {
	end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	between := c.State.Running != nil && s.Now.Sub(c.State.Running.StartedAt.Time) < startUp
	if c.Ready || end == nil || c.State.Running != nil && !between || end.ExitCode == 0 && !c.waitsFor("CrashLoopBackOff") {
		return nil
	}
	owner := c.pod.owner
	f := found(CrashLoop, owner, "container %s of %s keeps exiting", c.Name, owner)
	if c.pod.Status.Phase == corev1.PodFailed && wiring.Is(owner, kinds.Pod) {
		f = found(PodFailed, owner, "container %s of %s failed", c.Name, owner)
	}
	f.because(fmt.Sprintf("exit code %d (%s)", end.ExitCode, cmp.Or(end.Reason, "no reason given")))
	if end.Reason == "StartError" || end.Reason == "ContainerCannotRun" {
		// Otherwise the message is the program's own, and may hold anything.
		f.because(end.Message)
	}
	f.because(tail(s.log(c.pod.Pod, c.Name, between))...)
	if end.Reason == "OOMKilled" {
		return f.fix("raise the memory limit of container %s", c.Name)
	}
	return f.fix("read its log with").run(kubectl("logs", owner) + " -c " + ShellWord(c.Name))
}

func (s *Snapshot) log(pod *corev1.Pod, container string, previous bool) []string {
	lines, _ := ask(s, Log{Pod: kube.At(kinds.Pod, pod.Namespace, pod.Name), Container: container, Previous: previous})
	return lines
}

func tail(lines []string) []string { return lines[max(len(lines)-tailLines, 0):] }
