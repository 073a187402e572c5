package git_test

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
)

const (
	mebibyte = 1 << 20
	// tooMany mebibytes are just beyond the limit.
	tooMany = 1025
	// mostAllocated is all that a refusal may allocate, whether it frees it again or not.
	mostAllocated = 32 * mebibyte
)

var anyHash = strings.Repeat("1", 40)

func wantCheapRefusal(t *testing.T, repo git.Repo) {
	t.Helper()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sourcetest.WantError(t, repo, "larger than the limit of 1 GiB or 500000 files")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > mostAllocated {
		t.Errorf("the refusal allocated %d MiB", allocated/mebibyte)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// deflateZeros returns a zlib stream of a start and too many zeros. It has no end, which no reader should get to.
func deflateZeros(start string) []byte {
	block := func(data []byte) []byte {
		var out bytes.Buffer
		w, _ := flate.NewWriter(&out, flate.DefaultCompression) // the level is valid, and a buffer takes everything
		_, _ = w.Write(data)
		_ = w.Flush()
		return out.Bytes()
	}
	return slices.Concat([]byte{0x78, 0x9c}, block([]byte(start)), bytes.Repeat(block(make([]byte, mebibyte)), tooMany))
}

// tree makes a tree of ./repo that holds one object under many names.
func tree(t *testing.T, modeAndType, hash, name string, times int) string {
	t.Helper()
	var listing strings.Builder
	for i := range times {
		fmt.Fprintf(&listing, "%s %s\t%s%d\n", modeAndType, hash, name, i)
	}
	cmd := exec.CommandContext(t.Context(), "git", "-C", "repo", "mktree", "--missing")
	cmd.Stdin = strings.NewReader(listing.String())
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(output))
}

func TestACommitBeyondALimitIsRefusedUnread(t *testing.T) {
	const file, folder = "100644 blob", "040000 tree"
	sourcetest.Isolate(t)
	commit(t, map[string]string{"empty": "", "large": strings.Repeat("x", mebibyte)})
	empty, large := run(t, "rev-parse", "HEAD:empty"), run(t, "rev-parse", "HEAD:large")
	sourcetest.Write(t, map[string]string{"repo/.git/objects/11/" + anyHash[2:]: string(deflateZeros(fmt.Sprintf("blob %d\x00", tooMany*mebibyte)))})
	server, _ := serveHTTPS(t)
	for name, root := range map[string]string{
		"one-file": tree(t, file, anyHash, "a", 1),
		"bytes":    tree(t, file, large, "a", tooMany),
		"files":    tree(t, folder, tree(t, file, empty, "a", 1000), "a", 500),
		"paths":    tree(t, folder, tree(t, file, empty, "a", 1000), strings.Repeat("a", 4000), 300),
	} {
		run(t, "branch", name, run(t, "commit-tree", "-m", name, root))
		t.Run(name, func(t *testing.T) {
			wantCheapRefusal(t, git.Repo{URL: "repo", Ref: name})
			if name != "one-file" { // git cannot serve it, since it has no end
				wantCheapRefusal(t, git.Repo{URL: withPassword(server.URL, sourcetest.Password) + "/repo", Ref: name})
			}
		})
	}
}

// packed returns an object of a pack, given its type, its size and what follows those.
func packed(kind byte, size int, rest ...[]byte) []byte {
	return append(binary.AppendUvarint([]byte{0x80 | kind<<4 | byte(size&0xf)}, uint64(size>>4)), bytes.Join(rest, nil)...)
}

func deflate(data []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

func pack(count uint32, objects ...[]byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count), bytes.Join(objects, nil), make([]byte, 20))
}

// servePack answers every fetch with a pack, and counts them.
func servePack(t *testing.T, pack []byte) (address string, fetches *atomic.Int32) {
	line := func(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }
	fetches = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, line("# service=git-upload-pack"), "0000", line(anyHash+" refs/heads/main\x00shallow ofs-delta allow-reachable-sha1-in-want"), "0000")
			return
		}
		fetches.Add(1)
		fmt.Fprint(w, "0000", line("NAK"))
		_, _ = w.Write(pack)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/repo", fetches
}

func TestAPackBeyondTheLimitIsRefusedBeforeItIsUnpacked(t *testing.T) {
	const blob, offsetDelta, piece = 3, 6, 1 << 16
	base := packed(blob, piece, deflate(make([]byte, piece)))
	// delta copies the whole of an object that lies less than 128 bytes back, again and again.
	delta := func(back, baseSize, size int) []byte {
		text := append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(baseSize)), uint64(size)), bytes.Repeat([]byte{0x80}, size/piece)...)
		return packed(offsetDelta, len(text), []byte{byte(back)}, deflate(text))
	}
	half := delta(len(base), piece, 513*mebibyte)
	for name, content := range map[string][]byte{
		"one object":     pack(1, packed(blob, tooMany*mebibyte, deflateZeros(""))),
		"one delta":      pack(2, base, delta(len(base), piece, tooMany*mebibyte)),
		"several deltas": pack(3, base, half, delta(len(half), 513*mebibyte, 513*mebibyte)),
		"many objects":   pack(5_000_000, base),
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Isolate(t)
			address, fetches := servePack(t, content)
			for _, ref := range []string{"main", anyHash} {
				if wantCheapRefusal(t, git.Repo{URL: address, Ref: ref}); fetches.Swap(0) != 1 {
					t.Errorf("%s was not fetched exactly once", ref)
				}
			}
		})
	}
}

func TestFilesThatArriveAsDeltasAreWhole(t *testing.T) {
	sourcetest.Isolate(t)
	var comments strings.Builder
	for i := range 500 {
		fmt.Fprintln(&comments, "#", i*i)
	}
	files := map[string]string{}
	for _, name := range []string{"a", "b", "c"} {
		files[name+".yaml"] = sourcetest.ConfigMap(name) + comments.String()
	}
	commit(t, files)
	server, _ := serveHTTPS(t)
	at := server.URL + "/repo@HEAD//"
	sourcetest.WantObjects(t, git.Repo{URL: withPassword(server.URL, sourcetest.Password) + "/repo"}, "a@"+at+"a.yaml:1 b@"+at+"b.yaml:1 c@"+at+"c.yaml:1")
}
