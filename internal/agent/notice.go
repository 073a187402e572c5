package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/report"
)

const (
	// mostNotices keeps a bundle whose every object fails from making an Event of each.
	mostNotices = 5
	// longestEvent is what the API server allows an Event's message.
	longestEvent = 1024
)

// A notice is a line of the log and a Kubernetes Event. One with a cause is a warning.
type notice struct {
	bundle, commit, reason, text string
	cause                        *event.Cause
}

// news returns what is worth saying about a change in a bundle's status. A retry that fails as before is not.
func news(before, now event.Sync) (notices []notice) {
	add := func(reason, text string, cause *event.Cause) {
		if len(notices) < mostNotices {
			notices = append(notices, notice{now.Name, now.Commit, reason, text, cause})
		}
	}
	said := map[string]bool{}
	key := func(c event.Cause) string { return c.ID + event.WithoutNumbers(c.String()) }
	for _, cause := range append(causesOf(before), before.Warnings...) {
		said[key(cause)] = true
	}
	for _, cause := range causesOf(now) {
		switch k := key(cause); {
		case said[k]:
		case cause.ID == event.IDSourceUnavailable, cause.ID == event.IDSourceEmpty:
			add("SourceUnavailable", "the last good state is kept, and nothing is pruned", &cause)
		default:
			add("Failing", "the bundle is failing", &cause)
		}
		said[key(cause)] = true
	}
	for _, cause := range now.Warnings {
		if !said[key(cause)] {
			add("Warning", "the bundle has a warning", &cause)
		}
	}
	switch now.State {
	case before.State:
	case event.SyncReady:
		add("Ready", "the bundle is ready", nil)
	case event.SyncSuspended:
		add("Suspended", "the bundle is suspended", nil)
	case event.SyncRolledBack:
		add("RolledBack", "the bundle was rolled back, and stays so until the next commit", nil)
	case event.SyncRemoved:
		add("Removed", "the bundle was removed from the agent's file; its objects stay until you run "+advice.Slipway.Quoted("delete "+now.Name), nil)
	}
	return notices
}

func causesOf(s event.Sync) []event.Cause {
	causes := append([]event.Cause{}, s.Problems...)
	for _, o := range s.Objects {
		if o.Cause != nil {
			causes = append(causes, *o.Cause)
		}
	}
	return causes
}

func causeAttributes(cause event.Cause) []any {
	attributes := []any{"id", cause.ID, "cause", cause.String()}
	if cause.Object != nil {
		attributes = append(attributes, "object", cause.Object.String())
	}
	if cause.Fix != "" {
		attributes = append(attributes, "fix", cause.Fix)
	}
	return attributes
}

func (w *statusWriter) announce(n notice) {
	level, attributes := slog.LevelInfo, []any{"bundle", n.bundle, "reason", n.reason}
	if n.commit != "" {
		attributes = append(attributes, "commit", n.commit)
	}
	if n.cause != nil {
		level, attributes = slog.LevelWarn, append(attributes, causeAttributes(*n.cause)...)
	}
	w.log.Log(context.Background(), level, n.text, attributes...)
	w.enqueue(n)
}

// enqueue drops an Event rather than wait. The log has it all the same.
func (w *statusWriter) enqueue(n notice) {
	select {
	case w.notices <- n:
	default:
	}
}

func (w *statusWriter) keepRecording(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case n := <-w.notices:
			_, _ = w.client.Create(ctx, kube.In(kinds.Event, w.StateNamespace), w.eventOf(ctx, n)) // as for a dropped one
		}
	}
}

func (n notice) message() string {
	message := n.text
	if n.cause != nil {
		message += ": " + n.cause.String()
	}
	switch {
	case n.bundle == "":
		return message
	case n.commit == "":
		return fmt.Sprintf("%s: %s", n.bundle, message)
	}
	return fmt.Sprintf("%s at %.12s: %s", n.bundle, n.commit, message)
}

// eventOf gives the first status a moment to be written, since kubectl describe finds Events by UID.
func (w *statusWriter) eventOf(ctx context.Context, n notice) *corev1.Event {
	ref, now, message := statusstore.Ref(w.StateNamespace, w.Name), metav1.Now(), report.Line(w.mask.shown(n.message()))
	e := &corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: kinds.Event.Kind},
		ObjectMeta:     metav1.ObjectMeta{Namespace: ref.Namespace, GenerateName: ref.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, FieldPath: n.bundle},
		Reason:         n.reason, Message: strings.ToValidUTF8(message[:min(len(message), longestEvent)], ""), Type: corev1.EventTypeNormal,
		Source: corev1.EventSource{Component: ref.Name}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if n.cause != nil {
		e.Type = corev1.EventTypeWarning
	}
	for range 10 {
		w.mu.Lock()
		e.InvolvedObject.UID = w.uid
		w.mu.Unlock()
		if e.InvolvedObject.UID != "" || cluster.Pause(ctx, 100*time.Millisecond) != nil {
			break
		}
	}
	return e
}
