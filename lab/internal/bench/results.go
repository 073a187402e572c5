package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const megabyte = 1e6

// A Case is a row of the results.
type Case string

const (
	certManagerIssued    Case = "cert-manager, to an issued certificate"
	certManagerUnchanged Case = "cert-manager, unchanged"
	prometheusUnchanged  Case = "kube-prometheus, unchanged"
	prometheusChecked    Case = "checking kube-prometheus offline"
	platformFirst        Case = "8 charts from one file, first run"
	platformUnchanged    Case = "8 charts from one file, unchanged"
	first3000            Case = "3,000 ConfigMaps, first run"
	changed3000          Case = "3,000 ConfigMaps, all changed"
	unchanged3000        Case = "3,000 ConfigMaps, unchanged"
	first1000            Case = "1,000 ConfigMaps, first run"
	first10000           Case = "10,000 ConfigMaps, first run"
	distant300           Case = "300 ConfigMaps, 20 ms away"
	pairAlone            Case = "2 objects, empty cluster"
	pairCrowded          Case = "2 objects, among 10,000"
	migrate2000          Case = "migrating 2,000 objects"
	migrate10000         Case = "migrating 10,000 objects"
	offline10000         Case = "planning 10,000 ConfigMaps offline"
	offline100000        Case = "planning 100,000 ConfigMaps offline"
	wired10000           Case = "planning 10,000 wired objects offline"
	wired100000          Case = "planning 100,000 wired objects offline"
)

var allCases = []Case{
	certManagerIssued, certManagerUnchanged, prometheusUnchanged, platformFirst, platformUnchanged,
	first3000, changed3000, unchanged3000, first1000, first10000,
	distant300, pairAlone, pairCrowded, migrate2000, migrate10000, offline10000, offline100000, wired10000, wired100000, prometheusChecked,
}

// A Sample is what one job cost.
type Sample struct {
	Wall     time.Duration
	Requests int
	// Memory is the peak of the job's largest process, in bytes.
	Memory int64
	Failed bool
}

func (s Sample) String() string {
	if s.Failed {
		return "failed"
	}
	return fmt.Sprintf("%.2f s, %d req, %.0f MB", s.Wall.Seconds(), s.Requests, float64(s.Memory)/megabyte)
}

// Results holds every sample.
type Results map[Case]map[Tool][]Sample

func (r Results) add(c Case, tool Tool, s Sample) {
	if r[c] == nil {
		r[c] = map[Tool][]Sample{}
	}
	r[c][tool] = append(r[c][tool], s)
}

// median takes the median of each figure. It is Failed if any sample is.
func (r Results) median(c Case, tool Tool) (_ Sample, measured bool) {
	samples := r[c][tool]
	if len(samples) == 0 {
		return Sample{}, false
	}
	return Sample{
		Wall:     middle(samples, func(s Sample) time.Duration { return s.Wall }),
		Requests: middle(samples, func(s Sample) int { return s.Requests }),
		Memory:   middle(samples, func(s Sample) int64 { return s.Memory }),
		Failed:   slices.ContainsFunc(samples, func(s Sample) bool { return s.Failed }),
	}, true
}

// middle takes the higher of two.
func middle[T cmp.Ordered](samples []Sample, figure func(Sample) T) T {
	sorted := slices.SortedFunc(slices.Values(samples), func(a, b Sample) int { return cmp.Compare(figure(a), figure(b)) })
	return figure(sorted[len(sorted)/2])
}

func (r Results) cases() []Case {
	return slices.DeleteFunc(slices.Clone(allCases), func(c Case) bool { return r[c] == nil })
}

// Table shows the medians in Markdown. A star marks a figure from a single run.
func (r Results) Table() string {
	var out strings.Builder
	out.WriteString("| Case |")
	for _, tool := range allTools {
		fmt.Fprintf(&out, " %s |", tool)
	}
	out.WriteString("\n|" + strings.Repeat(" --- |", 1+len(allTools)) + "\n")
	for _, c := range r.cases() {
		fmt.Fprintf(&out, "| %s |", c)
		for _, tool := range allTools {
			if s, measured := r.median(c, tool); measured {
				fmt.Fprintf(&out, " %s", s)
				if len(r[c][tool]) == 1 && !s.Failed {
					out.WriteString(` \*`)
				}
			}
			out.WriteString(" |")
		}
		out.WriteString("\n")
	}
	return out.String()
}
