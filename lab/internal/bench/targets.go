package bench

import (
	"fmt"
	"strings"
)

// A target is an upper bound on a figure of Slipway's.
type target struct {
	of Case
	// unit follows the number, as in "1.4 × Floor".
	unit   string
	limit  float64
	figure func(r Results, own Sample) (_ float64, measured bool)
}

func targets() []target {
	return []target{
		timeAgainst(certManagerIssued, 1.1, Floor), memory(certManagerIssued, 80),
		timeAgainst(certManagerUnchanged, 2.5, Floor), timeAgainst(certManagerUnchanged, 0.35, Kubectl), requests(certManagerUnchanged, 40),
		timeAgainst(prometheusUnchanged, 2.5, Floor), timeAgainst(prometheusUnchanged, 0.35, Flux), memory(prometheusUnchanged, 110),
		timeAgainst(platformFirst, 0.5, Helm), timeAgainst(platformUnchanged, 0.1, Helm),
		timeAgainst(first3000, 1.2, Floor), requests(first3000, 3000*1.02+50), memory(first3000, 110),
		timeAgainst(changed3000, 1.4, Floor), requests(changed3000, 3000*1.02+50), memory(changed3000, 110),
		timeAgainst(unchanged3000, 2.5, Floor), timeAgainst(unchanged3000, 0.1, Kubectl), requests(unchanged3000, 40), memory(unchanged3000, 110),
		timeAgainstOwn(first10000, 12, first1000), memory(first10000, 110),
		timeAgainst(distant300, 1.3, Floor), timeAgainst(distant300, 0.2, Kubectl),
		timeAgainstOwn(pairCrowded, 1.5, pairAlone),
		timeAgainst(migrate10000, 1.4, Floor),
		// Flat memory and linear time, each with a margin for noise.
		ratio(migrate10000, 1.1, "× its memory for 2,000", migrate2000, Slipway, megabytes),
		timeAgainstOwn(offline100000, 12, offline10000), timeAgainstOwn(wired100000, 11, wired10000), memory(wired100000, 400),
		duration(prometheusChecked, 1), memory(prometheusChecked, 150),
	}
}

func seconds(s Sample) float64   { return s.Wall.Seconds() }
func megabytes(s Sample) float64 { return float64(s.Memory) / megabyte }

func duration(c Case, limit float64) target {
	return target{c, "s", limit, func(_ Results, own Sample) (float64, bool) { return seconds(own), true }}
}

func memory(c Case, limit float64) target {
	return target{c, "MB", limit, func(_ Results, own Sample) (float64, bool) { return megabytes(own), true }}
}

func requests(c Case, limit float64) target {
	return target{c, "requests", limit, func(_ Results, own Sample) (float64, bool) { return float64(own.Requests), true }}
}

func timeAgainst(c Case, limit float64, tool Tool) target {
	return ratio(c, limit, "× "+string(tool), c, tool, seconds)
}

func timeAgainstOwn(c Case, limit float64, other Case) target {
	return ratio(c, limit, `× "`+string(other)+`"`, other, Slipway, seconds)
}

func ratio(c Case, limit float64, unit string, other Case, tool Tool, figure func(Sample) float64) target {
	return target{c, unit, limit, func(r Results, own Sample) (float64, bool) {
		base, measured := r.median(other, tool)
		return figure(own) / figure(base), measured && !base.Failed
	}}
}

// Verdicts shows in Markdown how each target fared whose case was run.
func (r Results) Verdicts() string {
	var out strings.Builder
	out.WriteString("| Case | Target | Measured | |\n| --- | --- | --- | --- |\n")
	for _, t := range targets() {
		if own, run := r.median(t.of, Slipway); run {
			fmt.Fprintf(&out, "| %s | %g %s | %s |\n", t.of, t.limit, t.unit, t.verdict(r, own))
		}
	}
	return out.String()
}

func (t target) verdict(r Results, own Sample) string {
	figure, measured := t.figure(r, own)
	shown := fmt.Sprintf("%.2f", figure)
	if t.limit >= 20 {
		shown = fmt.Sprintf("%.0f", figure)
	}
	switch {
	case own.Failed:
		return "failed | **missed**"
	case !measured:
		return "nothing to compare with | "
	case figure > t.limit:
		return shown + " | **missed**"
	}
	return shown + " | met"
}
