package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
)

// Each script provokes some fixes, takes their commands and flags from the output, and runs them.
func TestTheCommandOrFlagInAFixHelps(t *testing.T) {
	t.Parallel()
	cliRun(t, "fix_scripts")
}

// cliFollow runs a command in which FIX stands for the words that the last command has
// suggested, and wants it to succeed. The pattern's group finds them: follow PATTERN ARG...
func cliFollow(ts *testscript.TestScript, _ bool, args []string) {
	match, at := regexp.MustCompile("(?m)"+args[0]).FindStringSubmatch(ts.ReadFile("stdout")+ts.ReadFile("stderr")), slices.Index(args, "FIX")
	if match == nil {
		ts.Fatalf("the last command suggests nothing like %s", args[0])
	}
	command := slices.Concat(args[1:at], strings.Fields(match[1]), args[at+1:])
	ts.Logf("$ %s", strings.Join(command, " "))
	ts.Check(ts.Exec(command[0], command[1:]...))
}

// cliPaste has a shell run the command that the last one has suggested, and wants it to succeed: paste PATTERN [ARG...]
func cliPaste(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[0]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("the last command suggests nothing like %s", args[0])
	}
	ts.Check(ts.Exec("sh", "-c", match[1]+" "+strings.Join(args[1:], " ")))
}

// suggested returns the arguments of the slipway command that a text has in backticks.
func (s *site) suggested(text, command string) string {
	s.t.Helper()
	match := regexp.MustCompile("`slipway (" + command + "[^`]*)`").FindStringSubmatch(text)
	if match == nil {
		s.t.Fatalf("slipway %s is not suggested in:\n%s", command, text)
	}
	return match[1]
}

func TestTheCommandsInFixesHelpUnderAnAgent(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	s := newSite(t, shared(t))
	s.configure("name: a, GIT(config a)")
	s.commit("config", "a/a.yaml", agentMap("a", "1")+agentDeployment("web", lab.UnpullableImage))
	s.start()
	s.await("a", event.SyncFailing)

	t.Log("the agent's run is stuck and has the lock, so a longer time-out would not help")
	s.write("mine.yaml", agentMap("a", "mine")+agentDeployment("web", "web"))
	apply := "apply a -n " + s.name + " -f " + s.dir + "/mine.yaml"
	locked := s.command(apply+" --timeout 3s", 1, "locked by the agent")
	if strings.Contains(locked, "--timeout") {
		t.Errorf("a longer time-out is suggested:\n%s", locked)
	}
	suspended := s.command(s.suggested(locked, "suspend"), 0)
	s.command(apply, 0)
	s.expect(mapKind, "a", "data value", "mine")

	s.push("config", "a/a.yaml", agentMap("a", "2")+agentDeployment("web", "web"))
	s.command(s.suggested(suspended, "resume"), 0)
	s.awaitValue("a", "2")
	s.await("a", event.SyncReady)

	t.Log("a rollback lasts until it is ended as the status says")
	s.push("config", "a/a.yaml", agentMap("a", "3")+agentDeployment("web", "web"))
	s.awaitValue("a", "3")
	s.await("a", event.SyncReady)
	s.command("rollback a", 0)
	s.await("a", event.SyncRolledBack)
	s.command(s.suggested(s.command("status", 0), "resume"), 0)
	s.awaitValue("a", "3")

	t.Log("a bundle that has left the file is deleted as its status says")
	s.write("agent.yaml", "bundles: []")
	s.await("a", event.SyncRemoved)
	s.command(s.suggested(s.command("status", 0), "delete")+" --yes", 0)
	s.awaitValue("a", "")
}
