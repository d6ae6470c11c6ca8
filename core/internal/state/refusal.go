package state

import (
	"errors"
	"fmt"
)

// Refusal is the reason why a command changed nothing. Its numbers are stored
// and cross the network.
type Refusal uint8

// The refusals.
const (
	ErrNotFound        Refusal = 1
	ErrAliasTaken      Refusal = 2
	ErrAliasRetired    Refusal = 3
	ErrIDUnusable      Refusal = 4 // the proposer tries again with another
	ErrLoop            Refusal = 5
	ErrRequestChanged  Refusal = 6
	ErrExists          Refusal = 7
	ErrTooManyDomains  Refusal = 8
	ErrInitialised     Refusal = 9
	ErrNoIDs           Refusal = 10
	ErrTooManyRevoked  Refusal = 11
	ErrOtherEpoch      Refusal = 12
	ErrHeld            Refusal = 13
	ErrNoDomain        Refusal = 14
	ErrDefaultDomain   Refusal = 15
	ErrUnknownKey      Refusal = 16
	ErrKeyExpired      Refusal = 17
	ErrNoKey           Refusal = 18
	ErrTooManyKeys     Refusal = 19
	ErrNotOwner        Refusal = 20
	ErrOutOfReach      Refusal = 21
	ErrCreateLimit     Refusal = 22
	ErrNeverActive     Refusal = 23
	ErrBlocked         Refusal = 24
	ErrNotBlocked      Refusal = 25
	ErrTooManyBlocks   Refusal = 26
	ErrQueueFull       Refusal = 27
	ErrMissLoop        Refusal = 28
	ErrDomainsTooLarge Refusal = 29
	ErrManyChains      Refusal = 30
	ErrEditLimit       Refusal = 31
	ErrChanged         Refusal = 32
	ErrManyAliases     Refusal = 33
	ErrErasedOften     Refusal = 34
	ErrElsewhere       Refusal = 35
	ErrLacksAlias      Refusal = 36
	ErrUnguarded       Refusal = 37

	// These are of level 2.
	ErrNotKept        Refusal = 38
	ErrSinceDeleted   Refusal = 39
	ErrKeySuspended   Refusal = 40
	ErrClosesLoop     Refusal = 41
	ErrDeletedByAdmin Refusal = 42
	ErrOtherCase      Refusal = 43
	ErrAliasReused    Refusal = 44
	ErrTwoLinks       Refusal = 45
	ErrRequestOfKey   Refusal = 46 // the proposer tries again with the owner's
	ErrChangedSince   Refusal = 65
	ErrEdgeBehind     Refusal = 66
	ErrLinkRefused    Refusal = 67

	// These are about many links at once.
	ErrNoJob            Refusal = 145
	ErrTooManyJobs      Refusal = 146
	ErrCancelled        Refusal = 147
	ErrLostRights       Refusal = 148
	ErrUnlisted         Refusal = 149
	ErrTooManyTags      Refusal = 150
	ErrDeletedMeanwhile Refusal = 151
	ErrBadDestination   Refusal = 152
	ErrUncheckedHost    Refusal = 153
	ErrNoTag            Refusal = 154
	ErrStale            Refusal = 155
	ErrNoPreset         Refusal = 156
	ErrTooManyPresets   Refusal = 157
	ErrRestored         Refusal = 158

	ErrNoImage    Refusal = 125
	ErrImagesFull Refusal = 126

	// These are about shared reports.
	ErrNoShare       Refusal = 160
	ErrTooManyShares Refusal = 161

	// These are about conversions.
	ErrNoClick         Refusal = 165
	ErrOtherConversion Refusal = 166
	ErrClickTooOld     Refusal = 167
	ErrClickFull       Refusal = 168
	ErrManyEvents      Refusal = 169
	ErrManyConversions Refusal = 170

	// These are about webhooks.
	ErrNoWebhook       Refusal = 135
	ErrTooManyWebhooks Refusal = 136
	ErrNoDelivery      Refusal = 137
	ErrWebhookPaused   Refusal = 138
	ErrBacklogFull     Refusal = 139

	// These are about workspaces and people.
	ErrNoWorkspace        Refusal = 70
	ErrNotGiven           Refusal = 71
	ErrWhichWorkspace     Refusal = 72
	ErrOtherWorkspace     Refusal = 73
	ErrTooManyWorkspaces  Refusal = 74
	ErrDefaultWorkspace   Refusal = 75
	ErrWorkspaceInUse     Refusal = 76
	ErrHostNotAllowed     Refusal = 77
	ErrMayNotMove         Refusal = 78
	ErrSharedDomain       Refusal = 79
	ErrRoleChanged        Refusal = 80
	ErrRoleFromGroup      Refusal = 81
	ErrNoUser             Refusal = 82
	ErrTooManyUsers       Refusal = 83
	ErrUserSuspended      Refusal = 84
	ErrSignedOut          Refusal = 85
	ErrNoSession          Refusal = 86
	ErrCredentialsChanged Refusal = 87
	ErrIdentityTaken      Refusal = 88
	ErrAccountExists      Refusal = 89
	ErrNotAdmitted        Refusal = 90
	ErrNoInvitation       Refusal = 91
	ErrOtherInvitee       Refusal = 92
	ErrTooManyInvitations Refusal = 93
	ErrNoGroup            Refusal = 94
	ErrTooManyGroups      Refusal = 95
	ErrGuessLimit         Refusal = 96
	ErrOthersLinks        Refusal = 100

	ErrNoDestination Refusal = 110
	ErrFewerGuards   Refusal = 111
	ErrForwardsHere  Refusal = 120
)

func (r Refusal) Error() string {
	if r >= ErrNoJob && r <= ErrRestored {
		return r.aboutManyLinks()
	}
	switch r {
	case ErrNotFound:
		return "no link has this code"
	case ErrAliasTaken:
		return "is taken"
	case ErrAliasRetired:
		return "belonged to a deleted link, and stays taken until an admin releases it"
	case ErrOtherCase:
		return "is taken in another letter case, and visitors who type it so would be sent elsewhere; to have both, ask for exactCase"
	case ErrAliasReused:
		return "was released, and another link has it now; to restore the earlier link, delete that one and release the alias"
	case ErrTwoLinks:
		return "is the code of a deleted link that had this alias before; erase that one by its code, or to erase the present one, delete it first"
	case ErrIDUnusable:
		return "the generated code is taken"
	case ErrLoop:
		return fmt.Sprintf("leads through short links of this service in a loop, through more than %d in a row, or through too many in all", maxChain)
	case ErrRequestChanged:
		return "was already used with another body"
	case ErrExists:
		return "already exists"
	case ErrTooManyDomains:
		return fmt.Sprintf("is one more than the limit of %d domains", maxDomains)
	case ErrInitialised:
		return "the cluster is already initialised"
	case ErrNoIDs:
		return "every seven-character code has been issued"
	case ErrTooManyRevoked:
		return fmt.Sprintf("is one more than the limit of %d revoked tokens; change the cluster secret instead", maxRevoked)
	case ErrHeld:
		return "another holds the lock"
	case ErrNoDomain:
		return "is not a registered domain"
	case ErrDefaultDomain:
		return "is the default domain, which can be renamed but not removed"
	case ErrOtherEpoch:
		return "is not the cluster's present epoch"
	case ErrUnknownKey:
		return "this is not a valid API key"
	case ErrKeyExpired:
		return "this API key has expired"
	case ErrNoKey:
		return "is not the name of a key"
	case ErrTooManyKeys:
		return fmt.Sprintf("is one more than the limit of %d keys, or of %d in a workspace; revoke some", maxKeys, maxConfinedKeys)
	case ErrNotOwner:
		return "the link has another owner, and this key reaches only those of its own"
	case ErrOutOfReach:
		return "is not one of this key's domains"
	case ErrCreateLimit:
		return "over the limit of new links"
	case ErrEditLimit:
		return "over the limit of edits"
	case ErrManyAliases:
		return "are more than the key may make in an hour"
	case ErrManyChains:
		return "leads to a short link of this service, as too many others of this request do; send fewer at once"
	case ErrErasedOften:
		return "has had its statistics erased as often as they can be"
	case ErrElsewhere:
		return "is there already, and leads elsewhere"
	case ErrUnguarded:
		return "is there already, and open to all, while the row is protected or stopped"
	case ErrLacksAlias:
		return "is not an address of the link that is there already"
	case ErrChanged:
		return "is not the link's latest; look at the link again"
	case ErrNeverActive:
		return "is not before the expiry, so the link would never answer"
	case ErrBlocked:
		return "is a blocked host"
	case ErrNotBlocked:
		return "was not blocked through the API; if it is in the file of --blocklist, remove it there"
	case ErrTooManyBlocks:
		return fmt.Sprintf("is one more than the limit of %d blocked hosts; put long lists in the file of --blocklist", maxBlocks)
	case ErrQueueFull:
		return fmt.Sprintf("%d reported links already wait for review", maxCases)
	case ErrDomainsTooLarge:
		return fmt.Sprintf("would take the settings of all domains over the limit of %d MiB", maxDomainBytes>>20)
	case ErrNotKept:
		return "this link was erased, or deleted before the audit trail begins, so only its slug is left"
	case ErrDeletedByAdmin:
		return "an admin deleted this link, so only an admin can restore it"
	case ErrRequestOfKey:
		return "an idempotency key belongs to an owner at this feature level"
	case ErrSinceDeleted:
		return "the link that this request made has been deleted since"
	case ErrKeySuspended:
		return `this API key is from before a restore, and works again once an admin runs "atajo cluster confirm" beside a core node`
	case ErrClosesLoop:
		return "would then lead through short links of this service in a loop; give it another destination first"
	case ErrChangedSince:
		return "has been changed on the core since the restore"
	case ErrLinkRefused:
		return "is an alias of a link that could not be taken back"
	case ErrEdgeBehind:
		return `is behind one whose links were taken back, and would undo them; let it follow with "atajo cluster accept --yes"`
	case ErrNoDestination:
		return "has a limit of visits, so no edge holds its destination; make it again with this slug as its alias, and then run \"atajo cluster accept\""
	case ErrFewerGuards:
		return "has a limit of visits, so no edge holds its destination, and it now admits more visitors than in the backup; check the destination, " +
			"make that change again, and then run \"atajo cluster accept\""
	case ErrForwardsHere:
		return "cannot be set on a link that leads to one of this service's own domains, where a visitor's path could make a loop; give the final destination"
	case ErrMissLoop:
		return "leads back to this domain, where it could miss again without end; give the final destination"
	}
	return r.aboutAccess()
}

func (r Refusal) aboutAccess() string {
	switch r {
	case ErrNoWorkspace:
		return "is not a workspace that you are in; \"atajo workspaces\" lists yours"
	case ErrNotGiven:
		return "is not a domain of the workspace; \"atajo domains\" lists those, and an admin can give it more"
	case ErrWhichWorkspace:
		return "is in several workspaces; name the one that you mean"
	case ErrOtherWorkspace:
		return "is there already, in another workspace; move that link, or import into its workspace"
	case ErrTooManyWorkspaces:
		return fmt.Sprintf("is one more than the limit of %d workspaces, those that were removed included; rename one instead", maxWorkspaces)
	case ErrDefaultWorkspace:
		return "is the default workspace, which can be renamed but not removed"
	case ErrWorkspaceInUse:
		return "still has links, deleted links or keys; move or erase the links, and revoke the keys"
	case ErrHostNotAllowed:
		return "is not on the list of allowed destination hosts; ask an admin to add it"
	case ErrMayNotMove:
		return "can be changed only by an admin of the link's workspace who is an editor or admin of the other; ask an admin of the cluster"
	case ErrSharedDomain:
		return "is shared with others, so ask an admin of the cluster to change it"
	case ErrOthersLinks:
		return "is shared, so the links of others would answer here too; ask an admin of the cluster"
	case ErrRoleChanged:
		return "your role has just changed; try again"
	case ErrRoleFromGroup:
		return "is lower than the one that their groups give them; change those at your identity provider"
	case ErrNoUser:
		return "is nobody that you can see here; to add someone, invite them"
	case ErrTooManyUsers:
		return fmt.Sprintf("there are already %d accounts, which is the limit; ask an admin to remove some", maxUsers)
	case ErrUserSuspended:
		return `this account is from before a restore; ask an admin to confirm it with "atajo cluster confirm"`
	case ErrSignedOut:
		return "your session has ended; sign in again"
	case ErrNoSession:
		return "no session has this ID; it may have ended already"
	case ErrCredentialsChanged:
		return "how you sign in has just changed; start again"
	case ErrIdentityTaken:
		return "another account already signs in as this person at the identity provider; use that one, or ask an admin to remove it"
	case ErrAccountExists:
		return "has an account already; sign in to it as before, or ask an admin to reset its access"
	case ErrNotAdmitted:
		return "none of your groups gives you access here; ask an admin for an invitation"
	case ErrNoInvitation:
		return "this link has been used, has expired or was withdrawn; ask an admin for a new one"
	case ErrOtherInvitee:
		return "this link is for someone else; sign out, and open it again"
	case ErrTooManyInvitations:
		return fmt.Sprintf("too many invitations are open: the limit is %d in a workspace, and %d in all; withdraw some", maxInvitationsIn, maxInvitations)
	case ErrNoImage:
		return "no image has this ID"
	case ErrImagesFull:
		return fmt.Sprintf("has an image for which there is no room: all together may take %d GiB, and those of an added workspace %d MiB; remove some from their links", maxImageBytes>>30, maxImageBytesIn>>20)
	case ErrNoShare:
		return `no shared report has this ID; "atajo shares" lists them`
	case ErrTooManyShares:
		return fmt.Sprintf("the workspace has the limit of %d shared reports; revoke some", maxShares)
	case ErrNoClick:
		return "no click of the workspace has this ID; it may have been altered, or its link's statistics erased"
	case ErrOtherConversion:
		return "was posted before with another click, event, amount or currency; give each conversion an ID of its own"
	case ErrClickTooOld:
		return fmt.Sprintf("is of a click that was not in the last %d days, and can no longer convert", conversionWindow/day)
	case ErrClickFull:
		return fmt.Sprintf("has reached the limit of %d conversions for one click", maxConversionsOfClick)
	case ErrManyEvents:
		return fmt.Sprintf("is over the link's limit of %d pairs of event and currency; use a name that it has", maxConversionKinds)
	case ErrManyConversions:
		return fmt.Sprintf("is over the workspace's limit of %d conversions in %d days; post it later", maxConversionsIn, conversionLifetime/day)
	case ErrNoWebhook:
		return `no webhook has this ID; "atajo webhooks" lists them`
	case ErrTooManyWebhooks:
		return fmt.Sprintf("is one webhook too many: the limit is %d in a workspace, and %d in all; remove some", maxWebhooksIn, maxWebhooks)
	case ErrNoDelivery:
		return fmt.Sprintf("the webhook's log has no delivery with this ID; it keeps the latest %d", keptDeliveries)
	case ErrWebhookPaused:
		return "the webhook is paused; resume it first"
	case ErrBacklogFull:
		return "the webhook has too many deliveries pending; mend its receiver, and send one of those again"
	case ErrNoGroup:
		return "is not a group that has a role there; \"atajo groups\" lists them"
	case ErrTooManyGroups:
		return fmt.Sprintf("is one more than the limit of %d roles of groups; remove some", maxGroups)
	case ErrGuessLimit:
		return "too many attempts have failed; wait, or ask an admin to reset your access"
	default:
		return fmt.Sprintf("refusal %d", uint8(r))
	}
}

// Refused is a refusal with its particulars.
type Refused struct {
	Reason Refusal `cbor:"1,keyasint"`
	Field  string  `cbor:"2,keyasint,omitzero"` // of the API's request, if one is the cause
	Value  string  `cbor:"3,keyasint,omitzero"` // the alias, host or name that the reason is about
	Limit  int     `cbor:"4,keyasint,omitzero"` // in an hour
	Wait   int64   `cbor:"5,keyasint,omitzero"` // milliseconds until a repeat can succeed
}

func (r *Refused) Error() string {
	switch {
	case r.Reason == ErrGuessLimit:
		return fmt.Sprintf("too many attempts have failed; try again in %d min, or ask an admin to reset your access", r.Wait/minute+1)
	case r.Limit != 0:
		return fmt.Sprintf("%v, which is %d an hour", r.Reason, r.Limit)
	case r.Value != "":
		return fmt.Sprintf("%q %v", r.Value, r.Reason)
	}
	return r.Reason.Error()
}

func (r *Refused) Unwrap() error { return r.Reason }

func (r Refusal) of(field, value string) *Refused {
	return &Refused{Reason: r, Field: field, Value: value}
}

// splitRefusal tells a refusal, which is a result, from a failure, which stops the node.
func splitRefusal(err error) (*Refused, error) {
	if refused, ok := errors.AsType[*Refused](err); ok {
		return refused, nil
	}
	if reason, ok := errors.AsType[Refusal](err); ok {
		return &Refused{Reason: reason}, nil
	}
	return nil, err
}
