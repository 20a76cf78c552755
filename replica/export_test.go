package replica

// Slack is how far the budget overestimates the document and the actors, or nil until
// it has been weighed. No restricted writer's entry may lower it.
func (r *Replica) Slack() *int64 {
	if r.budget == nil || r.budget.Weight == 0 {
		return nil
	}
	return new(r.budget.Weight + r.budget.Charged - int64(r.doc.weight()+len(r.batches)*actorBytes))
}

// Overcharge applies a batch to a copy of the document, and returns how much more its
// author is charged than it adds.
func (r *Replica) Overcharge(by *Member, nonce Nonce, body []byte) int64 {
	doc := r.doc.clone()
	_, p := new(budget).spend(doc, r.author(by, nonce), body, 0, func() bool { return false })
	return p.paid - int64(doc.weight()-r.doc.weight())
}
