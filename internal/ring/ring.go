// Package ring finds messages that wait only on one another.
package ring

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/crosswalk/crosswalk/internal/waits"
)

// Find returns each ring as its members in order. A ring is a set of items that all reach each other
// and wait on nothing else, so nothing that arrives later is sure to free them.
func Find(edges []waits.Edge) (rings [][]int64) {
	waitsOn := map[int64][]int64{}
	for _, e := range edges {
		waitsOn[e.Item] = append(waitsOn[e.Item], e.On)
	}
	// Most parked items wait on one that is not parked, and need no place in the graph.
	g := simple.NewDirectedGraph()
	for _, e := range edges {
		if e.Item != e.On && len(waitsOn[e.On]) > 0 {
			g.SetEdge(simple.Edge{F: simple.Node(e.Item), T: simple.Node(e.On)})
		}
	}
	for _, component := range topo.TarjanSCC(g) {
		members := make([]int64, len(component))
		for i, node := range component {
			members[i] = node.ID()
		}
		slices.Sort(members)
		outside := func(id int64) bool { _, in := slices.BinarySearch(members, id); return !in }
		open := slices.ContainsFunc(members, func(m int64) bool { return slices.ContainsFunc(waitsOn[m], outside) })
		if len(members) > 1 && !open {
			rings = append(rings, members)
		}
	}
	return rings
}

// Spell writes out a ring, following its edges from the first member.
func Spell(first int64, edges []waits.Edge, names map[int64]string) string {
	const longest = 60
	from := map[int64][]waits.Edge{}
	for _, e := range edges {
		from[e.Item] = append(from[e.Item], e)
	}
	var links []string
	for due := []int64{first}; len(due) > 0 && len(links) < longest; due = due[1:] {
		for _, e := range from[due[0]] {
			links = append(links, fmt.Sprintf("%s waits on %s (%s)", names[e.Item], names[e.On], strings.TrimSpace(e.Why+" "+e.Name)))
			due = append(due, e.On)
		}
		delete(from, due[0])
	}
	if len(from) > 0 {
		links = append(links, fmt.Sprintf("and %d more messages", len(from)))
	}
	return strings.Join(links, "; ")
}
