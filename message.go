package crosswalk

import "github.com/crosswalk/crosswalk/internal/message"

type (
	// Message is one statement by one system about one object. Its fields are the keys of the JSON
	// envelope: MessageID, Source, Type, ID, Operation, Version, RootMessageID, Box, Channel, Refs and Data.
	// Type and ID are required.
	Message = message.Message
	// Identifier is one system's name for an object: SystemID, EntityID and, for diagnosis, SystemName.
	Identifier = message.Identifier
	// Reference points at an object by its Type and any of its identifiers.
	Reference = message.Reference
	// References is what stands under one name in a message's Refs. Make one with [RefTo] or [RefList].
	References = message.References
	// Operation says what a message asks for.
	Operation = message.Operation
)

// The operations.
const (
	Upsert   = message.Upsert   // Create the object, change it, or bring it back. The default.
	Update   = message.Update   // Change the object, waiting for it if need be.
	Delete   = message.Delete   // Delete the object and keep its identifiers.
	Identify = message.Identify // Only learn identifiers; no handler runs.
)

// ID returns an identifier.
func ID(systemID, entityID string) Identifier {
	return Identifier{SystemID: systemID, EntityID: entityID}
}

// RefTo returns a single reference. With no identifier it is empty, which clears the reference.
func RefTo(typ string, ids ...Identifier) References {
	return References{Items: []Reference{{Type: typ, ID: ids}}}
}

// RefList returns a list of references.
func RefList(refs ...Reference) References { return References{List: true, Items: refs} }
