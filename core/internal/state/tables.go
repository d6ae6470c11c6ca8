package state

import (
	"bytes"
	"encoding/binary"

	"atajo/internal/link"
)

// The first byte of a key names its table. Numbers are big-endian, so that keys
// sort as they do. docs/formats.md lists the rows. Package index has 'w'. Capitals are
// the tables of level 2.
const (
	tableReleased  = 'A'
	tableConfirmed = 'C'
	tableDeleted   = 'D'
	tableErased    = 'E'
	tableGroup     = 'G'
	tableRedaction = 'R'
	tableDeletion  = 'T'
	tableDormant   = 'X'

	// These are of workspaces and people.
	tableEntryIn      = 'B'
	tableDeletionIn   = 'F'
	tableSSOGroup     = 'H'
	tableInvitation   = 'I'
	tableInvitationIn = 'Z'
	tableIdentity     = 'J'
	tableKeyUse       = 'K'
	tableLinksIn      = 'L'
	tableMember       = 'M'
	tableMembership   = 'N'
	tableEmail        = 'O'
	tableSession      = 'S'
	tableUser         = 'U'
	tableWorkspace    = 'W'

	// These keep a workspace's reports and exports from reading another's rows.
	tableImportedIn  = 'P'
	tableImportedSum = 'Q'
	tableMove        = 'V'
	tableRowIn       = 'Y'

	tableSpelled = '0'
	tableGrant   = '1'
	// These are of level 2 too.
	tableJob     = '7'
	tableJobLink = '8'
	tableTag     = 'g'
	tablePreset  = 'j'
	tableShare   = 'o'

	tableImage    = '2'
	tableImageUse = '3'

	tableConverted = '9'
	tableExternal  = 'v'
	tablePosting   = 'y'

	// These are of webhooks.
	tableWebhook  = '4'
	tableDelivery = '5'
	tableAwaited  = '6'

	tableAlias     = 'a'
	tableBlock     = 'b'
	tableCount     = 'c'
	tableDomain    = 'd'
	tableExpiry    = 'e'
	tableFeed      = 'f'
	tableHistory   = 'h'
	tableRequest   = 'i'
	tableKey       = 'k'
	tableLink      = 'l'
	tableMeta      = 'm'
	tableEntry     = 'n'
	tableTask      = 'p'
	tableCase      = 'q'
	tableRevoked   = 'r'
	tableSetting   = 's'
	tableImported  = 't'
	tableDuplicate = 'u'
	tableOutcome   = 'x'
	tableErasure   = 'z'

	tableLocal = '~' // what each node keeps for itself
)

func numberKey(table byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(numbers)), table)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// lastNumber returns the number that ends a key.
func lastNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

func metaKey() []byte               { return []byte{tableMeta} }
func linkKey(id uint64) []byte      { return numberKey(tableLink, id) }
func feedKey(change uint64) []byte  { return numberKey(tableFeed, change) }
func domainKey(id uint32) []byte    { return numberKey(tableDomain, uint64(id)) }
func apiKeyKey(id uint64) []byte    { return numberKey(tableKey, id) }
func revokedKey(name string) []byte { return append([]byte{tableRevoked}, name...) }
func settingKey(name string) []byte { return append([]byte{tableSetting}, name...) }
func requestKey(id Hash) []byte     { return append([]byte{tableRequest}, id[:]...) }
func blockKey(host string) []byte   { return append([]byte{tableBlock}, host...) }
func taskKey(host string) []byte    { return append([]byte{tableTask}, host...) }
func caseKey(id uint64) []byte      { return numberKey(tableCase, id) }
func entryKey(number uint64) []byte { return numberKey(tableEntry, number) }

func deletedKey(id uint64) []byte     { return numberKey(tableDeleted, id) }
func keptCaseKey(id uint64) []byte    { return append(deletedKey(id), tableCase) }
func redactionKey(id uint64) []byte   { return numberKey(tableRedaction, id) }
func confirmedKey(name string) []byte { return append([]byte{tableConfirmed}, name...) }

func deletionKey(time int64, id uint64) []byte { return numberKey(tableDeletion, uint64(time), id) }
func releasedKey(at Address) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{tableReleased}, at.Domain), at.Slug...)
}

func emailKey(email string) []byte { return append([]byte{tableEmail}, email...) }

// Neither an issuer nor the name of a group holds a zero byte.
func identityKey(i *Identity) []byte {
	return append([]byte{tableIdentity}, i.Issuer+"\x00"+i.Subject...)
}

// handleKey is that of an identity with no issuer.
func handleKey(handle string) []byte { return identityKey(&Identity{Subject: handle}) }

func groupPrefix(name string) []byte { return append([]byte{tableSSOGroup}, name+"\x00"...) }
func groupKey(g Group) []byte        { return binary.BigEndian.AppendUint32(groupPrefix(g.Name), g.Workspace) }

func historyKey(id, entry uint64) []byte { return numberKey(tableHistory, id, entry) }
func countKey(hour int64, who string) []byte {
	return append(numberKey(tableCount, uint64(hour)), who...)
}

// foldedKey begins the keys of all the spellings of an alias.
func foldedKey(domain uint32, alias []byte) []byte {
	key := append(make([]byte, 0, 6+2*len(alias)), tableAlias)
	return append(link.AppendFolded(binary.BigEndian.AppendUint32(key, domain), alias), 0)
}

func aliasKey(domain uint32, alias []byte) []byte { return append(foldedKey(domain, alias), alias...) }

// parseAliasKey relies on an alias having no zero byte.
func parseAliasKey(key []byte) (domain uint32, alias []byte) {
	return binary.BigEndian.Uint32(key[1:]), key[bytes.LastIndexByte(key, 0)+1:]
}

// outcomeKey begins with the request's time, so that the oldest are swept first.
func outcomeKey(time int64, request Hash, item int) []byte {
	return binary.BigEndian.AppendUint64(append(numberKey(tableOutcome, uint64(time)), request[:]...), uint64(item))
}

func parseOutcomeKey(key []byte) (time int64, request Hash) {
	return int64(binary.BigEndian.Uint64(key[1:])), Hash(key[9:])
}
