package graph

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// A script says how each node of a graph behaves.
type script struct {
	nodes        []Node
	limit        int
	takes        []time.Duration
	fails, parks []bool
}

func randomScript(t *rapid.T) script {
	s := script{limit: rapid.IntRange(1, 4).Draw(t, "limit")}
	for i := range rapid.IntRange(0, 24).Draw(t, "size") {
		n := Node{Priority: rapid.IntRange(0, 3).Draw(t, "priority")}
		if i > 0 {
			n.Needs = rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 3).Draw(t, "needs")
		}
		s.nodes = append(s.nodes, n)
		s.takes = append(s.takes, time.Duration(rapid.IntRange(0, 3).Draw(t, "takes"))*time.Millisecond)
		s.fails = append(s.fails, rapid.IntRange(0, 7).Draw(t, "fails") == 7)
		s.parks = append(s.parks, rapid.Bool().Draw(t, "parks"))
	}
	return s
}

// An entry is one call that a graph made, or its return.
type entry struct {
	node  int
	state State
	by    Culprit
}

// play returns the calls in their order, and the most nodes that worked at once. Each call asks the graph, which must not hold its lock.
func (s script) play(t *rapid.T) (g *Graph, log []entry, busiest int) {
	var mu sync.Mutex
	working := 0
	note := func(e entry) {
		g.State(e.node)
		mu.Lock()
		defer mu.Unlock()
		log = append(log, e)
	}
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		working += change
		busiest = max(busiest, working)
	}
	g = New(s.nodes, s.limit)
	rapid.SyncTest(t, func(*rapid.T) {
		g.Run(context.Background(), func(_ context.Context, i int) bool {
			note(entry{node: i, state: Running})
			count(1)
			time.Sleep(s.takes[i])
			if count(-1); s.parks[i] {
				g.Park(i)
				g.Park(i)
				time.Sleep(s.takes[i])
			}
			g.Advance()
			note(entry{node: i, state: s.ownEnd(i)})
			return !s.fails[i]
		}, func(i int, by Culprit) { note(entry{i, Blocked, by}) })
	})
	return g, log, busiest
}

func (s script) ownEnd(i int) State {
	if s.fails[i] {
		return Failed
	}
	return Succeeded
}

func TestEachNodeEndsOnceAndAFailureBlocksExactlyItsDependents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randomScript(t)
		g, log, _ := s.play(t)
		calls, want := make([][]State, len(s.nodes)), make([]State, len(s.nodes))
		for _, e := range log {
			calls[e.node] = append(calls[e.node], e.state)
		}
		for i, n := range s.nodes {
			wantCalls := []State{Running, s.ownEnd(i)}
			if slices.ContainsFunc(n.Needs, func(need int) bool { return want[need] != Succeeded }) {
				wantCalls = []State{Blocked}
			}
			want[i] = wantCalls[len(wantCalls)-1]
			if state, by := g.State(i); !slices.Equal(calls[i], wantCalls) || state != want[i] || (by != nil) != (state == Blocked) {
				t.Fatalf("node %d went through %v to %v by %v, want %v", i, calls[i], state, by, wantCalls)
			}
		}
	})
}

func TestANodeStartsAfterItsNeedsAndIsBlockedAfterItsCulprit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randomScript(t)
		_, log, _ := s.play(t)
		states := make([]State, len(s.nodes))
		for _, e := range log {
			needs := s.nodes[e.node].Needs
			if e.state == Running && slices.ContainsFunc(needs, func(need int) bool { return states[need] != Succeeded }) {
				t.Fatalf("node %d started among %v", e.node, states)
			}
			if e.state == Blocked && (needs[e.by.Need] != e.by.Node || states[e.by.Node] != Failed && states[e.by.Node] != Blocked) {
				t.Fatalf("node %d was blocked by %v among %v", e.node, e.by, states)
			}
			states[e.node] = e.state
		}
	})
}

func TestNoMoreNodesWorkThanTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randomScript(t)
		if _, _, busiest := s.play(t); busiest > s.limit {
			t.Fatalf("%d nodes worked at once", busiest)
		}
	})
}

func TestTheHighestPriorityStartsFirstAndThenTheLowestIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randomScript(t)
		s.limit, s.parks = 1, make([]bool, len(s.nodes))
		_, log, _ := s.play(t)
		states := make([]State, len(s.nodes))
		for _, e := range log {
			for i, n := range s.nodes {
				due := states[i] == Pending && !slices.ContainsFunc(n.Needs, func(need int) bool { return states[need] != Succeeded })
				if own := s.nodes[e.node].Priority; e.state == Running && due && (n.Priority > own || n.Priority == own && i < e.node) {
					t.Fatalf("node %d started before node %d", e.node, i)
				}
			}
			states[e.node] = e.state
		}
	})
}

func TestAParkedNodeMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(make([]Node, 2), 1)
		g.Run(t.Context(), func(_ context.Context, i int) bool {
			if i == 0 {
				synctest.Wait()
				before, _ := g.State(1)
				g.Park(0)
				synctest.Wait()
				if after, _ := g.State(1); before != Pending || after != Succeeded {
					t.Errorf("the other node went from %v to %v", before, after)
				}
			}
			return true
		}, nil)
	})
}

func TestAWaivedNeedNeitherHoldsUpNorBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New([]Node{{}, {}, {Needs: []int{0, 1}}, {Needs: []int{0}}}, 4)
		waived, ends := make(chan struct{}), []State{Failed, Succeeded, Succeeded, Blocked}
		g.Run(t.Context(), func(_ context.Context, i int) bool {
			switch i {
			case 0:
				waited := g.Waits(2, 0)
				g.Waive(2, 0)
				g.Waive(2, 0)
				if state, _ := g.State(2); !waited || g.Waits(2, 0) || !g.Waits(2, 1) || state != Pending {
					t.Error("a waiver has to meet its own need, and no other")
				}
				close(waived)
			case 1:
				<-waived
				synctest.Wait()
			}
			return i != 0
		}, func(i int, _ Culprit) { g.Waive(i, 0) })
		for i, want := range ends {
			if state, _ := g.State(i); state != want {
				t.Errorf("node %d ended as %v, want %v", i, state, want)
			}
		}
	})
}

func TestNodesAreStillPerformedOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var seen []error
	New([]Node{{}, {Needs: []int{0}}}, 1).Run(ctx, func(ctx context.Context, _ int) bool { seen = append(seen, ctx.Err()); return true }, nil)
	if !slices.Equal(seen, []error{context.Canceled, context.Canceled}) {
		t.Errorf("the nodes saw %v", seen)
	}
}
