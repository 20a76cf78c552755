package providers

// maxStored bounds the providers that are not in the configuration file. Every login reads them all.
const maxStored = 100
