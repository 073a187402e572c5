package collector

import "testing"

func TestASmallHeapGrowsByAFixedAmountAndALargeOneInProportion(t *testing.T) {
	for inUse, want := range map[uint64]int{0: 300, 4 << 20: 300, 24 << 20: 50, 60 << 20: 20, 200 << 20: 40, 1 << 30: 48} {
		if got := percent(inUse); got != want {
			t.Errorf("with %d bytes in use it grows by %d%%, not %d%%", inUse, got, want)
		}
	}
}
