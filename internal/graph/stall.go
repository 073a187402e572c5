package graph

import (
	"errors"
	"math"
	"slices"
	"time"
)

const (
	// Forever is a patience that only the context ends.
	Forever time.Duration = math.MaxInt64
	// hintedPatience is how long a node goes on waiting after what it probably relies on has failed.
	hintedPatience = 5 * time.Second
	// maxDepth bounds a walk along hints, which may form a loop.
	maxDepth = 8
)

// ErrStuck is the cause with which the contexts of stuck nodes end.
var ErrStuck = errors.New("no running step can resolve it")

// A Stall is what holds a running node up. The zero value means that it is at work.
type Stall struct {
	// Patience is how long it may take to clear, once nothing else advances.
	Patience time.Duration
	// Since is when it began, and Tried when the last attempt did that met it.
	Since, Tried time.Time
	// Explained is false where no more is known than that there is no progress.
	Explained bool
}

// SetStall says what holds a node up.
func (g *Graph) SetStall(index int, stall Stall) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.nodes[index].stall = stall
}

// Advance notes progress that ended no node.
func (g *Graph) Advance() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advanced = time.Now()
}

// giveUpIfStuck cancels the running nodes once each has been stalled for longer than its patience, with no progress in between.
func (g *Graph) giveUpIfStuck() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := range g.running {
		since := n.stall.Since
		if since.Before(g.advanced) {
			since = g.advanced
		}
		if patience, _ := g.patience(n, 0); n.stall == (Stall{}) || n.stall.Tried.Sub(since) < patience {
			return
		}
	}
	for n := range g.running {
		if _, culprit := g.patience(n, 0); culprit != n {
			n.culprit = &Culprit{culprit.index, -1}
		}
		n.cancel(ErrStuck)
	}
}

// patience returns how long a node's stall may take to clear, and the node in
// which its cause lies: itself, or one that it probably relies on.
func (g *Graph) patience(n *node, depth int) (time.Duration, *node) {
	switch need := slices.Index(n.met, false); {
	case n.state == Failed, n.state == Blocked:
		return 0, n
	case n.state == Pending && need >= 0 && depth < maxDepth:
		return g.patience(&g.nodes[n.Needs[need]], depth+1)
	case n.state != Running, n.stall == (Stall{}):
		return Forever, n
	case n.stall.Explained || depth == maxDepth:
		return n.stall.Patience, n
	}
	patience, culprit := n.stall.Patience, n
	for _, hint := range n.Hints {
		if theirs, root := g.patience(&g.nodes[hint], depth+1); max(theirs, hintedPatience) < patience {
			patience, culprit = max(theirs, hintedPatience), root
		}
	}
	return patience, culprit
}
