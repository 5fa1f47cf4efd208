import json,re
class N:
    def __init__(s,t): s.t=t
WS=''.join(map(chr,[*range(9,14),32,0x85,0xa0,0x1680,*range(0x2000,0x200b),0x2028,0x2029,0x202f,0x205f,0x3000]))
M={'to do':'todo','pending':'todo','in progress':'doing','wip':'doing','complete':'done','completed':'done'}
P={'id':0,'title':1,'status':2}
def w(v):
    if isinstance(v,N): return v.t
    if isinstance(v,list): return '['+','.join(map(w,v))+']'
    if isinstance(v,dict): return '{'+','.join(json.dumps(k,ensure_ascii=False)+':'+w(v[k]) for k in sorted(v,key=lambda k:(P.get(k,3),k)))+'}'
    return json.dumps(v.strip(WS) if isinstance(v,str) else v,ensure_ascii=False)
for i in range(1,7):
    R=json.load(open(f'input-{i}.json',encoding='utf-8-sig'),parse_int=N,parse_float=N)
    for r in R:
        if 'id' in r: r['id']=r['id'].t if isinstance(r['id'],N) else r['id'].strip(WS)
        if isinstance(r.get('status'),str):
            s=''.join(c.lower() for c in r['status'].strip(WS)); r['status']=M.get(s,s)
    f=int if all(re.fullmatch('[+-]?[0-9]+',r.get('id','')) for r in R) else str
    R.sort(key=lambda r:f(r.get('id','')))
    open(f'answer-{i}.json','wb').write((w(R)+'\n').encode())
