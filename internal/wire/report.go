package wire

import (
	"time"

	"atajo/internal/sys/disk"
	"atajo/internal/sys/release"
)

// Report is what an edge tells every core node that it knows, about once a second.
type Report struct {
	// Instance tells apart edges that share a token: the host and its listener.
	Instance string `json:"instance"`
	At       Point  `json:"at"`
	// Arriving is set from when an edge has chosen the position of a new view
	// until it serves it. Before that, a later change is sure to be in the view.
	Arriving bool `json:"arriving,omitempty"`
	// IDsBelow is more than every link ID that the edge has.
	IDsBelow uint64 `json:"idsBelow"`
	// Held is set while the edge is ahead of a restored core and does not follow it.
	Held *Losses `json:"held,omitempty"`
	// Diverged is set by the core node, for an edge that has changes of this epoch that the core has lost.
	Diverged bool    `json:"diverged,omitempty"`
	Site     *Site   `json:"site,omitempty"`
	Clicks   *Clicks `json:"clicks,omitempty"`
	// Draining is set from when the edge is told to stop, and Leaving in its last report.
	Draining bool   `json:"draining,omitempty"`
	Leaving  bool   `json:"leaving,omitempty"`
	Ports    Ports  `json:"ports"`
	Vitals   Vitals `json:"vitals"`
	// Damaged names objects of the link store that have lately failed the edge's checks.
	Damaged []string `json:"damaged,omitempty"`
}

// MaxDamaged is the most objects that a Report names.
const MaxDamaged = 16

// Ports is where an edge listens for visitors. A core node fills in a host that the
// edge leaves out, if it can.
type Ports struct {
	HTTP  string `json:"http" example:"10.0.0.7:80"`
	HTTPS string `json:"https,omitempty"`
}

// Clicks is what has become of an edge's clicks, bots included, since it started.
type Clicks struct {
	Counted   uint64    `json:"counted"`
	Dropped   uint64    `json:"dropped" doc:"Not counted, since they came faster than that could be done"`
	PerMinute uint64    `json:"perMinute" doc:"The pace of the last 15 to 30 seconds"`
	Spools    []Backlog `json:"spools"`
}

// Backlog is the clicks that have not reached one place.
type Backlog struct {
	To      string `json:"to" enum:"core,clickhouse,kafka,archive"`
	Waiting uint64 `json:"waiting"`
	Dropped uint64 `json:"dropped" doc:"Given up, since the spool was full or damaged"`
}

// Relay is what one core node tells another, so that any of them can answer for the whole fleet.
type Relay struct {
	Vitals     Vitals           `json:"vitals"`
	Edges      []Sighting       `json:"edges"`
	Responders []RelayedCheckin `json:"responders,omitempty"`
	Digests    []Digest         `json:"digests,omitempty"` // the latest first
}

// Digest sums up a core node's state at one command. Nodes that agree have equal sums for an epoch and a number.
type Digest struct {
	Epoch  uint64 `json:"epoch"`
	Number uint64 `json:"number"`
	Sum    uint64 `json:"sum"`
}

// Sighting is a Report at second hand. Its Losses list no links.
type Sighting struct {
	Report
	Token string        `json:"token"`
	Age   time.Duration `json:"age"` // not a time, because clocks differ
}

// RelayedCheckin is a Checkin at second hand.
type RelayedCheckin struct {
	Checkin
	Token string        `json:"token"`
	Age   time.Duration `json:"age"`
}

// Reply answers a Report.
type Reply struct {
	// Awaited is a change that someone waits for. The edge reports again as soon
	// as it has it.
	Awaited uint64 `json:"awaited,omitempty"`
	// Steered says that DNS could send the edge's visitors to another, so that it is
	// worth leaving DNS before stopping.
	Steered bool `json:"steered,omitempty"`
}

// MaxLosses is the most links that Losses lists.
const MaxLosses = 500

// Losses is what an edge would undo by following a restored core.
type Losses struct {
	Lost     uint64 `json:"lost" doc:"Links that would stop working"`
	Revived  uint64 `json:"revived" doc:"Links that would work again, or lose a hold or a password"`
	Reverted uint64 `json:"reverted" doc:"Links that would lose an edit"`
	Unread   uint64 `json:"unread,omitempty" doc:"Cold links that may have changed after the backup, and that the edge can no longer read"`
	Links    []Loss `json:"links" doc:"Up to 500 of them, the revived ones first"`
}

// Loss is one link of Losses.
type Loss struct {
	Effect  string `json:"effect" enum:"lost,revived,reverted"`
	Domain  string `json:"domain"`
	Code    string `json:"code"`
	LongURL string `json:"longUrl" doc:"Where it leads on the edge now, or where a revived link would; cut at 1,000 bytes"`
}

// Vitals is what a node of any role tells the core nodes of itself.
type Vitals struct {
	Release string          `json:"release"`
	Formats release.Formats `json:"formats"`
	Disk    disk.Space      `json:"disk" doc:"Of its data folder; zero if that cannot be measured"`
	Clock   time.Time       `json:"clock" doc:"What its clock showed at about seenAt"`

	LinkStoreError string `json:"linkStoreError,omitempty" doc:"Why a leader cannot update the link store, or an edge does not load from it"`
	Damage         string `json:"damage,omitempty" doc:"What a core node has found in a file of its stores"`

	// RolelessToken is set by the core node, from the connection.
	RolelessToken bool `json:"rolelessToken,omitempty" doc:"Its token opens what both an edge and a responder need"`
}

// OwnVitals returns those of this process, whose data is in dir.
func OwnVitals(dir string) Vitals {
	space, _ := disk.Measure(dir)
	return Vitals{Release: release.Version(), Formats: release.FormatsOf(dir), Disk: space, Clock: time.Now().UTC()}
}
