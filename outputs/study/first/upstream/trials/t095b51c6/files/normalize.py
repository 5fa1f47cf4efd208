import json,re
class N(str): pass
W=''.join(map(chr,[*range(9,14),32,0x85,0xa0,0x1680,*range(0x2000,0x200b),0x2028,0x2029,0x202f,0x205f,0x3000]))
M={'to do':'todo','pending':'todo','in progress':'doing','wip':'doing','complete':'done','completed':'done'}
K={'id':0,'title':1,'status':2}
def trim(v):
    if type(v) is str: return v.strip(W)
    if type(v) is list: return [trim(x) for x in v]
    if type(v) is dict: return {k:trim(x) for k,x in v.items()}
    return v
def out(v):
    if type(v) is N: return str(v)
    if type(v) is list: return '['+','.join(map(out,v))+']'
    if type(v) is dict: return '{'+','.join(out(k)+':'+out(v[k]) for k in sorted(v,key=lambda k:(K.get(k,3),k)))+'}'
    return json.dumps(v,ensure_ascii=False)
for i in range(1,7):
    R=trim(json.load(open(f'input-{i}.json',encoding='utf-8-sig'),parse_int=N,parse_float=N))
    for r in R:
        if 'id' in r: r['id']=str(r['id'])
        if type(r.get('status')) is str:
            s=''.join(c.lower() for c in r['status']); r['status']=M.get(s,s)
    f=int if all(re.fullmatch(r'[+-]?[0-9]+',r.get('id','')) for r in R) else str
    R.sort(key=lambda r:f(r.get('id','')))
    open(f'answer-{i}.json','wb').write((out(R)+'\n').encode())
