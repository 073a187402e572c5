// Package graph runs the nodes of a graph, each as soon as those that it needs
// have succeeded, and gives up once all that runs is stuck.
//
// It imports no other package of Slipway's.
package graph

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// A Node is one piece of work. Other nodes are named by their indexes.
type Node struct {
	// Needs have to succeed first. They form no cycle.
	Needs []int
	// Hints are nodes that it probably relies on, without waiting for them.
	Hints []int
	// Priority says which of the nodes that could start does so first: the highest.
	Priority int
}

// A State is how far a node has come.
type State int

// The states. A blocked node was never started, since one that it needs did not succeed.
const (
	Pending State = iota
	Running
	Succeeded
	Failed
	Blocked
)

// A Culprit is the node through which another did not succeed.
type Culprit struct {
	Node int
	// Need is its place among the other's needs, or -1 if the other only relied on it.
	Need int
}

// A Graph is one run of some nodes. Its methods are safe for concurrent use, and it holds no lock while it calls out.
type Graph struct {
	limit int

	mu      sync.Mutex
	nodes   []node
	queue   queue
	running map[*node]bool
	// working counts the running nodes that are not parked.
	working int
	start   func(*node)
	// advanced is when there was last progress, which may have cleared any stall.
	advanced time.Time
}

type node struct {
	Node
	index int
	state State
	// met says which needs have succeeded or been waived.
	met        []bool
	unmet      int
	dependents []edge
	parked     bool
	cancel     context.CancelCauseFunc
	stall      Stall
	culprit    *Culprit
}

// An edge is one need of a node.
type edge struct {
	node *node
	need int
}

// New returns a graph in which at most limit nodes work at once.
func New(nodes []Node, limit int) *Graph {
	g := &Graph{limit: limit, nodes: make([]node, len(nodes)), running: map[*node]bool{}}
	for i, n := range nodes {
		g.nodes[i] = node{Node: n, index: i, met: make([]bool, len(n.Needs)), unmet: len(n.Needs)}
	}
	for i, n := range nodes {
		for need, other := range n.Needs {
			g.nodes[other].dependents = append(g.nodes[other].dependents, edge{&g.nodes[i], need})
		}
		if len(n.Needs) == 0 {
			heap.Push(&g.queue, &g.nodes[i])
		}
	}
	return g
}

// Run returns when every node has ended. It calls perform for each that can start, also once
// the context has ended, and blocked for each of the others, after the call for its culprit.
func (g *Graph) Run(ctx context.Context, perform func(ctx context.Context, node int) (succeeded bool), blocked func(node int, by Culprit)) {
	var group sync.WaitGroup
	// A goroutine that is done with a node takes another, since most end sooner than a new stack grows.
	idle := make(chan func())
	defer close(idle)
	g.mu.Lock()
	g.advanced = time.Now()
	g.start = func(n *node) {
		ctx, cancel := context.WithCancelCause(ctx)
		n.cancel = cancel
		group.Add(1)
		work := func() {
			defer group.Done()
			defer cancel(nil)
			for _, other := range g.finish(n, perform(ctx, n.index)) {
				blocked(other.index, *other.culprit)
			}
		}
		select {
		case idle <- work:
		default:
			go worker(work, idle)
		}
	}
	g.dispatch()
	g.mu.Unlock()

	ended := make(chan struct{})
	go func() { group.Wait(); close(ended) }()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
			g.giveUpIfStuck()
		}
	}
}

func worker(first func(), more <-chan func()) {
	first()
	for work := range more {
		work()
	}
}

func (g *Graph) dispatch() {
	for g.working < g.limit && g.queue.Len() > 0 {
		n := heap.Pop(&g.queue).(*node)
		n.state, g.running[n] = Running, true
		g.working++
		g.start(n)
	}
}

// finish returns the nodes that a failure blocks.
func (g *Graph) finish(n *node, succeeded bool) (blocked []*node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n.cancel = nil
	if delete(g.running, n); !n.parked {
		g.working--
	}
	if n.state = Failed; succeeded {
		n.state, n.culprit, g.advanced = Succeeded, nil, time.Now()
		for _, e := range n.dependents {
			g.meet(e)
		}
	} else {
		blocked = block(n, nil)
	}
	g.dispatch()
	return blocked
}

func (g *Graph) meet(e edge) {
	if e.node.state != Pending || e.node.met[e.need] {
		return
	}
	e.node.met[e.need] = true
	if e.node.unmet--; e.node.unmet == 0 {
		heap.Push(&g.queue, e.node)
	}
}

func block(n *node, blocked []*node) []*node {
	for _, e := range n.dependents {
		if e.node.state == Pending && !e.node.met[e.need] {
			e.node.state, e.node.culprit = Blocked, &Culprit{n.index, e.need}
			blocked = block(e.node, append(blocked, e.node))
		}
	}
	return blocked
}

// Park frees a running node's place among those at work, since it mostly waits.
func (g *Graph) Park(index int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := &g.nodes[index]; !n.parked {
		n.parked = true
		g.working--
		g.dispatch()
	}
}

// Waits reports whether a node is still waiting for one of its needs.
func (g *Graph) Waits(index, need int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.nodes[index].state == Pending && !g.nodes[index].met[need]
}

// Waive lets a node start without one of its needs.
func (g *Graph) Waive(index, need int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.meet(edge{&g.nodes[index], need})
	g.dispatch()
}

// State returns how far a node has come and, if it ended through another, that one.
func (g *Graph) State(index int) (State, *Culprit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.nodes[index].state, g.nodes[index].culprit
}

// queue is a heap that yields the highest priority first.
type queue []*node

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(n any)   { *q = append(*q, n.(*node)) }

func (q queue) Less(i, j int) bool {
	return q[i].Priority > q[j].Priority || q[i].Priority == q[j].Priority && q[i].index < q[j].index
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
