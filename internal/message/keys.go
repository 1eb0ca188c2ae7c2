package message

// Keys is a list of typed identifiers, held as the three columns that SQL's unnest takes.
type Keys struct {
	Types, Systems, Entities []string
}

// Add appends identifiers of one type.
func (k *Keys) Add(typ string, ids ...Identifier) {
	for _, id := range ids {
		k.Types = append(k.Types, typ)
		k.Systems = append(k.Systems, id.SystemID)
		k.Entities = append(k.Entities, id.EntityID)
	}
}

// KeysOf returns a reference's identifiers.
func KeysOf(r Reference) (k Keys) {
	k.Add(r.Type, r.ID...)
	return k
}
