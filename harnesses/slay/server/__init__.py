"""Our Slay engine, speaking CommunicationMod's protocol. It shares no code with the bot."""
