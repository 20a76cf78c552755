package replica

// Slack is how far the budget overestimates the document and the actors, or nil until
// it has been weighed. No restricted writer's entry may lower it.
func (r *Replica) Slack() *int64 {
	if r.budget == nil || r.budget.Weight == 0 {
		return nil
	}
	return new(r.budget.Weight + r.budget.Charged - int64(r.doc.weight()+len(r.batches)*actorBytes))
}
