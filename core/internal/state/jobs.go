package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"

	"atajo/core/internal/database"
)

// The limits of jobs.
const (
	MaxJobLinks = 1_000_000
	MaxRefusals = 1000 // that a job remembers
	// JobPart is how many of a job's links share a row.
	JobPart = 1024

	maxRunningJobs = 10  // in a workspace
	maxKeptJobs    = 100 // in a workspace
)

// The second byte of a key of tableJob, and what follows the job's ID in one of tableJobLink.
const (
	jobRows, jobsIn, jobsRunning = 'j', 'w', 'r'
	jobLinks, jobRefusals        = 'l', 'r'
)

func jobKey(kind byte, numbers ...uint64) []byte {
	return append([]byte{tableJob}, numberKey(kind, numbers...)...)
}

func jobLinkKey(job uint64, kind byte, numbers ...uint64) []byte {
	return append(numberKey(tableJobLink, job), numberKey(kind, numbers...)...)
}

// Job does one thing to many links, a Step at a time. It knows them only by their IDs, so an erased link leaves nothing in it.
type Job struct {
	ID        uint64 `cbor:"1,keyasint,omitzero"`
	Workspace uint32 `cbor:"2,keyasint,omitzero"` // or the WholeCluster
	Action    Action `cbor:"3,keyasint"`
	Matched   int    `cbor:"4,keyasint,omitzero"`
	// By asked for it, and their rights are looked up for each step.
	By        Actor  `cbor:"5,keyasint,omitzero"`
	CreatedBy string `cbor:"6,keyasint,omitzero"`
	CreatedAt int64  `cbor:"7,keyasint,omitzero"`

	Listed  int `cbor:"8,keyasint,omitzero"` // it begins once the IDs of all its links are stored
	Done    int `cbor:"9,keyasint,omitzero"`
	Changed int `cbor:"10,keyasint,omitzero"`
	Refused int `cbor:"11,keyasint,omitzero"`

	WaitsUntil int64   `cbor:"12,keyasint,omitzero"` // for the limit of edits
	EndedAt    int64   `cbor:"13,keyasint,omitzero"`
	Failure    Refusal `cbor:"14,keyasint,omitzero"` // why it ended early
}

// JobPrefix begins the ID by which people know a job.
const JobPrefix = "job_"

// Name returns that ID.
func (j *Job) Name() string { return JobPrefix + strconv.FormatUint(j.ID, 10) }

// AskedBy reports whether an actor is the one who asked for the job.
func (j *Job) AskedBy(a Actor) bool {
	return j.By.Key == a.Key && j.By.User == a.User && j.By.Local == a.Local
}

// JobLinks gives a job the IDs of further links, as parts from PackIDs.
type JobLinks struct {
	Job   uint64   `cbor:"1,keyasint"`
	From  int      `cbor:"2,keyasint,omitzero"`
	Parts [][]byte `cbor:"3,keyasint"`
}

// EndJob ends a job early. What it has done stays.
type EndJob struct {
	Job    uint64  `cbor:"1,keyasint"`
	Reason Refusal `cbor:"2,keyasint"`
}

// RefusedLink is a link that a job could not change.
type RefusedLink struct {
	ID     uint64  `cbor:"1,keyasint"`
	Reason Refusal `cbor:"2,keyasint"`
	Field  string  `cbor:"3,keyasint,omitzero"`
}

// PackIDs cuts sorted IDs into parts, and writes each as its difference from the one before.
func PackIDs(ids []uint64) (parts [][]byte) {
	for some := range slices.Chunk(ids, JobPart) {
		var part []byte
		var last uint64
		for _, id := range some {
			part, last = binary.AppendUvarint(part, id-last), id
		}
		parts = append(parts, part)
	}
	return parts
}

// NextOf returns the IDs of some of the links that a job comes to next.
func (r *Reader) NextOf(job *Job) (ids []uint64, err error) {
	var part []byte
	_, err = r.get(jobLinkKey(job.ID, jobLinks, uint64(job.Done/JobPart)), &part)
	for rest, id := bytes.NewReader(part), uint64(0); rest.Len() > 0 && err == nil; ids = append(ids, id) {
		var gap uint64
		gap, err = binary.ReadUvarint(rest)
		id += gap
	}
	return ids[min(job.Done%JobPart, len(ids)):], err
}

// Job returns the one with an ID, or ErrNoJob.
func (r rows) Job(id uint64) (*Job, error) {
	var job Job
	if found, err := r.get(jobKey(jobRows, id), &job); !found {
		return nil, cmp.Or(err, error(ErrNoJob))
	}
	return &job, nil
}

// JobsIn returns those of a workspace, the oldest first.
func (r rows) JobsIn(workspace uint32) ([]*Job, error) {
	return r.jobsUnder(jobKey(jobsIn, uint64(workspace)))
}

// Running returns the jobs that have not ended.
func (r rows) Running() ([]*Job, error) { return r.jobsUnder(jobKey(jobsRunning)) }

func (r rows) jobsUnder(prefix []byte) (jobs []*Job, err error) {
	err = r.scan(database.Prefixed(prefix), func(key, _ []byte) error {
		job, err := r.Job(lastNumber(key))
		jobs = append(jobs, job)
		return err
	})
	return jobs, err
}

// RefusedBy returns the first links that a job could not change.
func (r *Reader) RefusedBy(job *Job) ([]RefusedLink, error) {
	return collect[RefusedLink](r.rows, database.Prefixed(jobLinkKey(job.ID, jobRefusals)), MaxRefusals)
}

func (t *txn) startJob(job Job) (Result, error) {
	earlier, err := t.JobsIn(job.Workspace)
	if err != nil {
		return Result{}, err
	}
	ended := slices.DeleteFunc(slices.Clone(earlier), func(j *Job) bool { return j.EndedAt == 0 })
	if len(earlier)-len(ended) >= maxRunningJobs {
		return Result{}, ErrTooManyJobs
	}
	if len(earlier) >= maxKeptJobs {
		err = t.forgetJob(ended[0])
	}
	t.head.LastJob++
	t.head.RunningJobs++
	job.ID, job.By, job.CreatedBy, job.CreatedAt = t.head.LastJob, *cmp.Or(t.actor, &Actor{Local: true}), t.rights.Name, t.now
	if job.By.Session, job.By.Roles = 0, [2]Role{}; job.By.User != 0 { // it outlasts the session, and stays in its workspace
		job.By.Workspace = new(t.rights.Workspace)
	}
	return Result{Job: &job}, errors.Join(err,
		t.audit(Entry{Action: "job.start", Subject: job.Name(), Note: job.Action.Name + ", links: " + strconv.Itoa(job.Matched), In: &job.Workspace}),
		t.move(nil, jobKey(jobsIn, uint64(job.Workspace), job.ID)), t.move(nil, jobKey(jobsRunning, job.ID)), t.saveJob(&job))
}

func (t *txn) listJobLinks(c *JobLinks) error {
	job, err := t.Job(c.Job)
	if err != nil || job.EndedAt != 0 || job.Listed != c.From {
		return err
	}
	for _, part := range c.Parts {
		err = cmp.Or(err, t.put(jobLinkKey(job.ID, jobLinks, uint64(job.Listed/JobPart)), part))
		job.Listed = min(job.Listed+JobPart, job.Matched)
	}
	return cmp.Or(err, t.saveJob(job))
}

func (t *txn) endJob(c *EndJob) error {
	job, err := t.Job(c.Job)
	if err != nil || job.EndedAt != 0 {
		return err
	}
	if job.Failure = c.Reason; c.Reason == ErrCancelled {
		err = t.audit(Entry{Action: "job.cancel", Subject: job.Name(), In: &job.Workspace})
	}
	return cmp.Or(err, t.saveJob(job))
}

func (t *txn) endJobs(reason Refusal) error {
	running, err := t.Running()
	for _, job := range running {
		if err == nil {
			err = t.endJob(&EndJob{Job: job.ID, Reason: reason})
		}
	}
	return err
}

// saveJob stores a job that was running, and ends it if it has failed or is through.
func (t *txn) saveJob(job *Job) (err error) {
	if job.Failure != 0 || job.Done == job.Matched {
		job.EndedAt, job.WaitsUntil = t.now, 0
		t.head.RunningJobs--
		err = cmp.Or(t.move(jobKey(jobsRunning, job.ID), nil), t.deleteUnder(jobLinkKey(job.ID, jobLinks)))
	}
	return cmp.Or(err, t.put(jobKey(jobRows, job.ID), job))
}

func (t *txn) forgetJob(job *Job) error {
	return cmp.Or(t.deleteUnder(numberKey(tableJobLink, job.ID)), t.move(jobKey(jobsIn, uint64(job.Workspace), job.ID), nil), t.move(jobKey(jobRows, job.ID), nil))
}

func (t *txn) deleteUnder(prefix []byte) error {
	return t.scan(database.Prefixed(prefix), func(key, _ []byte) error { return t.batch.Delete(key, nil) })
}
