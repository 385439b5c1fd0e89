from examples.chat_model import chat_model
from examples.console import approve_pauses, show_agent, text_from_user
from examples.help_desk.desk import build_desk, shop_server
from examples.help_desk.handbook import Handbook, WordCounts
from examples.help_desk.script import script
from saa_graph import RunnableConfig, SqliteSaver

SAMPLE = "The kettle of order 7 is broken, so I want a refund. When is the shop open?"

model = chat_model(script)
print(f"Model: {model.label}")
config = RunnableConfig.builder().thread_id("console").build()
with SqliteSaver("help_desk.db") as saver, shop_server() as shop:
    desk = build_desk(model, shop, Handbook(WordCounts()), saver)
    if desk.get_and_compile_graph().state_of(config).filter(lambda saved: saved.interruptions()).is_present():
        print("An earlier request still waits for approval. Send a new one after this.")
    else:
        show_agent(desk.stream(text_from_user("Customer's message:", SAMPLE), config), shows_words=False)
    while answers := approve_pauses(desk.get_current_state(config).interruptions()):
        show_agent(desk.stream(answers, config), shows_words=False)
    print("Answer:", desk.get_current_state(config).state()["merged_result"])
