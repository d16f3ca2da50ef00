"""What the thread is shown: answers, questions, card rows and the list of waiting prompts."""
