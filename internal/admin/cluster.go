package admin

import (
	"fmt"
	"time"

	"atajo/internal/wire"
)

// Cluster is the cluster as one core node sees it.
type Cluster struct {
	ID              string      `json:"id"`
	Epoch           string      `json:"epoch" doc:"Changes with each restore or recovery"`
	Leader          string      `json:"leader" doc:"The leader's --id; empty while there is none"`
	Change          uint64      `json:"change" doc:"The latest change that this node has"`
	Links           uint64      `json:"links"`
	Level           int         `json:"level" doc:"The feature level, which rises once every node supports a higher one"`
	Outdated        []NodeLevel `json:"outdated" nullable:"false" doc:"The nodes that hold the level back, or are too old for it"`
	Cores           []Core      `json:"cores" nullable:"false"`
	Edges           []Edge      `json:"edges" nullable:"false"`
	Responders      []Responder `json:"responders" nullable:"false"`
	RespondersInUse bool        `json:"respondersInUse" doc:"The cluster has one, live or lost"`
	Drained         []string    `json:"drainedEdges" nullable:"false"`
	Revoked         []string    `json:"revokedTokens" nullable:"false"`
	Suspended       int         `json:"suspended" doc:"How many keys, accounts and tokens wait to be confirmed after a restore"`
	Backup          *Backup     `json:"backup,omitempty" doc:"Absent without a continuous backup"`
}

// NodeLevel is the highest feature level that a node supports.
type NodeLevel struct {
	Role  string `json:"role" enum:"core,edge,responder"`
	Name  string `json:"name"`
	Level int    `json:"level" doc:"0 for a core node that cannot be reached"`
}

// Explain says what an outdated node means for a cluster at a level.
func (n NodeLevel) Explain(level int) string {
	switch {
	case n.Level == 0:
		return fmt.Sprintf("%s %s cannot be reached, and holds the cluster at feature level %d", n.Role, n.Name, level)
	case n.Level < level:
		return fmt.Sprintf("%s %s is too old for the cluster: it supports feature level %d of %d", n.Role, n.Name, n.Level, level)
	}
	return fmt.Sprintf("%s %s holds the cluster at feature level %d", n.Role, n.Name, n.Level)
}

// Core is a core node.
type Core struct {
	ID        string `json:"id"`
	Address   string `json:"address"`
	Voter     bool   `json:"voter" doc:"False while it catches up"`
	Reachable bool   `json:"reachable"`
	Applied   uint64 `json:"applied" doc:"The last entry of the Raft log that it has applied"`
	Logged    uint64 `json:"logged" doc:"The last entry that it has stored"`
	Level     int    `json:"level" doc:"The highest feature level that it supports; 0 while it cannot be reached"`
	Digest    string `json:"digest,omitempty" doc:"The number of its latest digest of the state, and the sum"`
	Diverged  bool   `json:"diverged,omitempty" doc:"Its digest differs from another node's, and no majority shares it"`

	SeenAt time.Time   `json:"seenAt,omitzero"`
	Vitals wire.Vitals `json:"vitals,omitzero" doc:"Absent until the node that answers has heard them"`
}

// The states of an edge.
const (
	EdgeLive     = "live"
	EdgeDraining = "draining" // it answers, but is drained or about to stop
	EdgeStarting = "starting" // it has no links yet
	EdgeHeld     = "held"     // it is ahead of a restored core
	EdgeDiverged = "diverged" // it has changes that the core has lost
	EdgeForeign  = "foreign"  // its links are of another cluster
	EdgeStopped  = "stopped"
	EdgeLost     = "lost" // it has stopped reporting
)

// Edge is an edge of the cluster.
type Edge struct {
	Name      string       `json:"name" doc:"The name of its token"`
	Instance  string       `json:"instance" doc:"Its host and listener"`
	State     string       `json:"state" enum:"live,draining,starting,held,diverged,foreign,stopped,lost"`
	Change    uint64       `json:"change" doc:"The latest change that it has reported"`
	Links     uint64       `json:"links"`
	SeenAt    time.Time    `json:"seenAt"`
	Vitals    wire.Vitals  `json:"vitals"`
	Ports     wire.Ports   `json:"ports"`
	Site      *wire.Site   `json:"site,omitempty" doc:"How it appears in DNS"`
	DNSFaults []DNSFault   `json:"dnsFaults,omitempty" doc:"What responders find wrong with it"`
	Clicks    *wire.Clicks `json:"clicks,omitempty"`
	Losses    *wire.Losses `json:"losses,omitempty" doc:"What a held edge would undo by following the core"`
}

// Follows reports whether the edge answers visitors and gets changes.
func (e Edge) Follows() bool { return e.State == EdgeLive || e.State == EdgeDraining }

// Reached says that every live edge has a change.
type Reached struct {
	Change uint64 `json:"change"`
	Edges  []Edge `json:"edges" nullable:"false" doc:"The live edges"`
	Lost   []Edge `json:"lost" nullable:"false" doc:"Edges that have gone silent. One that is only cut off still answers without the change"`
}

// Transfer asks for another leader.
type Transfer struct {
	To string `json:"to,omitempty" doc:"A core node's --id; any other node if absent"`
}

// Acceptance lets held edges follow a restored core.
type Acceptance struct {
	Epoch string `json:"epoch" doc:"The epoch of GET /api/v1/cluster, whose held edges show what is undone"`
}

// Reclaim asks for the links of a held edge.
type Reclaim struct {
	Epoch string `json:"epoch" doc:"The epoch of GET /api/v1/cluster"`
	Edge  string `json:"edge,omitempty" doc:"The name of its token; the held edge that has come furthest if absent"`
}

// Reclaimed is what was taken back from an edge.
type Reclaimed struct {
	Edge     string        `json:"edge" doc:"Empty if none is held"`
	Links    int           `json:"links" doc:"How many links and further aliases were added, changed or deleted"`
	Refused  int           `json:"refused" doc:"How many were not; the edge stays held unless this is 0"`
	Refusals []Unreclaimed `json:"refusals" nullable:"false" doc:"Up to 500 of those"`
}

// Unreclaimed is a link that stays as the core has it.
type Unreclaimed struct {
	Domain string `json:"domain"`
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// Suspended is the keys and tokens from before a restore or recovery that wait to be confirmed.
type Suspended struct {
	Epoch        string     `json:"epoch"`
	RestoredAt   *time.Time `json:"restoredAt,omitempty" doc:"Absent if the cluster was never restored or recovered"`
	SavedAt      *time.Time `json:"savedAt,omitempty" doc:"Of the latest change in the restored data. Later revocations and blocks are lost"`
	BlockedHosts int        `json:"blockedHosts" doc:"How many are blocked through the API now"`
	Keys         []Key      `json:"keys" nullable:"false" doc:"Outside the default workspace, a name is WORKSPACE/NAME"`
	Users        []User     `json:"users" nullable:"false"`
	Tokens       []Token    `json:"tokens" nullable:"false" doc:"Those that have tried this node in the last minute"`
}

// Token is one that an edge or a responder has presented.
type Token struct {
	Name    string `json:"name"`
	Address string `json:"address" doc:"Where it came from"`
}

// MaxConfirmed is the most keys and tokens in one Confirmation.
const MaxConfirmed = 1000

// Confirmation lets keys and tokens from before a restore work again.
type Confirmation struct {
	Epoch  string   `json:"epoch" doc:"The epoch of GET /api/v1/cluster/suspended"`
	Keys   []string `json:"keys,omitempty" doc:"By name"`
	Tokens []string `json:"tokens,omitempty" doc:"By name"`
	Users  []string `json:"users,omitempty" doc:"By address or ID"`
}
