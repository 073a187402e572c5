package graph

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

func TestARunGivesUpOnlyWhenNothingCanClearAnyStall(t *testing.T) {
	// It falls between two checks, and between two attempts.
	const timeout = time.Hour + 50*time.Millisecond
	held := func(patience time.Duration) *Stall { return &Stall{Patience: patience, Explained: true} }
	quiet, working := &Stall{Patience: Forever}, &Stall{}
	for name, test := range map[string]struct {
		nodes []Node
		// stalls holds nil for a node that fails at once.
		stalls []*Stall
		// advances is for how long there is progress, and hangs makes the first attempt the last.
		advances time.Duration
		hangs    bool
		want     time.Duration
		// culprit is that of the last node.
		culprit *Culprit
	}{
		"a cause that has had its time":  {stalls: []*Stall{held(time.Minute)}, want: time.Minute},
		"one that has not":               {stalls: []*Stall{held(2 * timeout)}, want: timeout},
		"beside a more patient one":      {stalls: []*Stall{held(time.Second), held(time.Minute)}, want: time.Minute},
		"beside a node at work":          {stalls: []*Stall{held(time.Second), working}, want: timeout},
		"beside one that takes its time": {stalls: []*Stall{held(time.Second), quiet}, want: timeout},
		"counted from the last progress": {stalls: []*Stall{held(time.Minute)}, advances: time.Minute, want: 2 * time.Minute},
		"not tried since the progress":   {stalls: []*Stall{held(0)}, advances: time.Minute, hangs: true, want: timeout},
		"beside one that relies on it": {
			nodes: []Node{{}, {Hints: []int{0}}}, stalls: []*Stall{held(time.Minute), quiet}, want: time.Minute, culprit: &Culprit{0, -1},
		},
		"beside one that relies on it, and has its own cause": {
			nodes: []Node{{}, {Hints: []int{0}}}, stalls: []*Stall{held(time.Second), held(time.Minute)}, want: time.Minute,
		},
		"one that relies on what has failed": {
			nodes: []Node{{}, {Hints: []int{0}}}, stalls: []*Stall{nil, quiet}, want: hintedPatience, culprit: &Culprit{0, -1},
		},
		"one that relies on what needs a stuck node": {
			nodes: []Node{{}, {Needs: []int{0}}, {Hints: []int{1}}}, stalls: []*Stall{held(time.Minute), nil, quiet}, want: time.Minute, culprit: &Culprit{0, -1},
		},
		"two that rely on each other": {nodes: []Node{{Hints: []int{1}}, {Hints: []int{0}}}, stalls: []*Stall{quiet, quiet}, want: timeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if test.nodes == nil {
					test.nodes = make([]Node, len(test.stalls))
				}
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				g, start := New(test.nodes, len(test.nodes)), time.Now()
				g.Run(ctx, func(ctx context.Context, i int) bool {
					if test.stalls[i] == nil {
						return false
					}
					for stall := *test.stalls[i]; ctx.Err() == nil; pause(ctx) {
						if test.stalls[i] != working && (!test.hangs || stall.Tried.IsZero()) {
							stall.Since, stall.Tried = start.Add(-time.Nanosecond), time.Now().Add(-time.Nanosecond)
							g.SetStall(i, stall)
						}
						if time.Since(start) < test.advances {
							g.Advance()
						}
					}
					if stuck := errors.Is(context.Cause(ctx), ErrStuck); stuck != (test.want != timeout) {
						t.Errorf("node %d ended with: %v", i, context.Cause(ctx))
					}
					return false
				}, func(int, Culprit) {})
				if took := time.Since(start); took < test.want || took > test.want+3*time.Second {
					t.Errorf("it ended after %v, want %v", took, test.want)
				}
				if _, culprit := g.State(len(test.nodes) - 1); !cmp.Equal(culprit, test.culprit) {
					t.Errorf("the culprit is %v, want %v", culprit, test.culprit)
				}
			})
		})
	}
}
